//! What the caller asked for.

codes! {
    OPTION_UNUSED "option.unused" Note
        "An option does not apply to this file, and had no effect on it."
        "The command's --help says which formats each option is for.";
}
