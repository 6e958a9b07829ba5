//! The methods that let options be built in one expression.

/// Gives a struct of options `new`, and a method for each field that is listed.
///
/// | Entry | The field's type | The method takes |
/// |---|---|---|
/// | `set field: T` | `T` | `T` |
/// | `some field: T` | `Option<T>` | `T` |
/// | `into field: T` | `Option<T>` | `impl Into<T>` |
/// | `each field: T` | `Vec<T>` | any list of `impl Into<T>` |
macro_rules! setters {
    ($options:ident { $($kind:ident $field:ident: $type:ty,)* }) => {
        impl $options {
            /// The defaults.
            pub fn new() -> Self {
                Self::default()
            }

            $(setters!(@$kind $field: $type);)*
        }
    };
    (@set $field:ident: $type:ty) => {
        setters!(@method $field, value: $type => value);
    };
    (@some $field:ident: $type:ty) => {
        setters!(@method $field, value: $type => Some(value));
    };
    (@into $field:ident: $type:ty) => {
        setters!(@method $field, value: impl Into<$type> => Some(value.into()));
    };
    (@each $field:ident: $type:ty) => {
        setters!(@method $field, items: impl IntoIterator<Item = impl Into<$type>> =>
            items.into_iter().map(Into::into).collect());
    };
    (@method $field:ident, $argument:ident: $type:ty => $value:expr) => {
        #[doc = concat!("Sets [`", stringify!($field), "`](#structfield.", stringify!($field), ").")]
        #[must_use]
        pub fn $field(mut self, $argument: $type) -> Self {
            self.$field = $value;
            self
        }
    };
}

pub(crate) use setters;
