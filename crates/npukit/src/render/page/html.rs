//! Markup in which text from a file cannot become markup.

use std::fmt::{self, Display, Write};

use super::mentions;
use crate::text::clean;

/// Appends to an [`Html`]. The template must be a literal, and every argument is escaped.
macro_rules! put {
    ($html:expr, $template:literal $(, $argument:expr)* $(,)?) => {
        // Going through `concat!` forbids captures such as `{name}`, which would skip the escaping.
        $html.markup(format_args!(
            concat!($template) $(, $crate::render::page::html::Escaped { value: &$argument })*
        ))
    };
}
pub(crate) use put;

#[derive(Default)]
pub struct Html {
    pub text: String,
    /// Whether it is for the viewer, which has controls, and a listing to link to.
    pub is_for_viewer: bool,
}

impl Html {
    /// Text in which, in the viewer, each [mention](mentions) of a place in the model is a link.
    pub fn prose(&mut self, text: &str) {
        self.prose_about(text, None);
    }

    /// Likewise, where a slot is one of `core` unless the text says otherwise.
    pub fn prose_about(&mut self, text: &str, core: Option<&str>) {
        if !self.is_for_viewer {
            return put!(self, "{}", text);
        }
        let mut end = 0;
        for (range, mention) in mentions::find(text, core) {
            put!(self, "{}", &text[end..range.start]);
            end = range.end;
            self.link(mention, &text[range]);
        }
        put!(self, "{}", &text[end..]);
    }

    /// In the viewer, a link that searches the listing for `sought`.
    pub fn link(&mut self, sought: impl Display, text: impl Display) {
        match self.is_for_viewer {
            true => put!(self, "<a href='#disassembly' data-find='{}'>{}</a>", sought, text),
            false => put!(self, "{}", text),
        }
    }

    /// Appends without escaping.
    pub fn markup(&mut self, markup: impl Display) {
        // Writing to a string cannot fail.
        _ = write!(self.text, "{markup}");
    }

    /// A titled part of the page.
    pub fn section(&mut self, title: &str, body: impl FnOnce(&mut Self)) {
        put!(self, "<section><h2>{}</h2>", title);
        body(self);
        put!(self, "</section>\n");
    }

    /// Says that a list was cut, if it was.
    pub fn omitted(&mut self, count: usize, what: &str) {
        if count > 0 {
            put!(self, "<p class='hint'>{} more {} are left out.</p>", count, what);
        }
    }

    /// Data for the script. With no `<` in it, nothing can end the element early.
    pub fn json(&mut self, id: &str, json: &serde_json::Value) {
        put!(self, "<script type='application/json' id='{}'>", id);
        self.markup(json.to_string().replace('<', "\\u003c"));
        put!(self, "</script>");
    }
}

/// Safe as text and in a quoted attribute, in HTML and in SVG.
pub struct Escaped<'a> {
    pub value: &'a dyn Display,
}

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for character in clean(&self.value.to_string()).chars() {
            match character {
                '&' => f.write_str("&amp;")?,
                '<' => f.write_str("&lt;")?,
                '>' => f.write_str("&gt;")?,
                '"' => f.write_str("&quot;")?,
                '\'' => f.write_str("&#39;")?,
                _ => f.write_char(character)?,
            }
        }
        Ok(())
    }
}

/// `part` as a percentage of `whole`, for a length in CSS or SVG.
pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.3}%", 100.0 * part as f64 / whole.max(1) as f64)
}

#[test]
fn names_stay_text() {
    let mut html = Html::default();
    put!(html, "<b>{}</b>", "<i a='&\">");
    html.json("x", &"</script>".into());
    assert!(html.text.starts_with("<b>&lt;i a=&#39;&amp;&quot;&gt;</b>"));
    assert!(html.text.ends_with(r#">"\u003c/script>"</script>"#));
}
