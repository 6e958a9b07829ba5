//! Wrong results and misleading answers for Ethos-U models.
