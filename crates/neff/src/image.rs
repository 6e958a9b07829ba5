//! Engine images.
