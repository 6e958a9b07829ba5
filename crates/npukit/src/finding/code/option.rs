//! What the caller asked for.

codes! {
    UNKNOWN_INSTANCE "option.unknown-instance" Warning
        "The target names a known chip, but no known instance type."
        "Check its spelling. The chip and its memory were checked.";
    OPTION_UNUSED "option.unused" Note
        "An option does not apply to this file, and had no effect on it."
        "The command's --help says which formats each option is for.";
}
