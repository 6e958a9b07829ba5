//! What a rendered report is made of.

/// How much of a report to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// What fits a screen: long lists and long values are cut.
    Short,
    /// The same facts, with whole values and with lists of up to so many rows.
    AtMost(usize),
    /// Every row, and the details that the others leave out.
    Full,
}

impl Length {
    /// How many of `total` rows to show, where a short list has `short`.
    pub(super) fn shown(self, total: usize, short: usize) -> usize {
        match self {
            Self::Short => total.min(short),
            Self::AtMost(most) => total.min(most),
            Self::Full => total,
        }
    }
}

/// One part of a report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Block {
    /// Starts the report on a file, or on a part of one.
    Title {
        /// Such as the file's path.
        subject: String,
        /// The answer in a few words.
        summary: String,
    },
    /// Names the table that follows.
    Heading(String),
    /// Rows of cells.
    Table(Table),
    /// A sentence.
    Line(String),
    /// A line that belongs to the last [`Block::Line`].
    Detail {
        /// What it says.
        text: String,
        /// What follows that and must stand out. It may be empty.
        alert: String,
    },
    /// Lines of a unified diff.
    Listing {
        /// What is compared.
        title: String,
        /// Each starts with `-`, `+`, `@` or a space.
        lines: Vec<String>,
    },
    /// Sets the next block apart.
    Gap,
    /// The last line of a report on several files.
    Total(String),
    /// Says that [`Length::Full`] would show more than the blocks before it.
    Cut,
}

impl Block {
    pub(super) fn title(subject: impl Into<String>, summary: impl Into<String>) -> Self {
        Self::Title { subject: subject.into(), summary: summary.into() }
    }
}

/// Rows of cells. The first cell of a row is its label.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table {
    /// One for each column, or none.
    pub headings: Vec<String>,
    /// The columns that hold numbers, and so are aligned at the right.
    pub number_columns: &'static [usize],
    /// The least width of the first columns in characters, so that several tables line up.
    pub least_widths: &'static [usize],
    /// From the top down.
    pub rows: Vec<Row>,
}

/// One line of a [`Table`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// If there are fewer than the table has columns, the last one runs on. Leading spaces make a
    /// cell a part of the row above.
    pub cells: Vec<String>,
    /// What a painter may add advice on, in the last cell.
    pub hint: Option<Hint>,
}

/// Something that the reader can change. Only the caller knows by which flag or control.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    /// The row stands for so many rows, which [`Length::Full`] shows.
    LeftOut(usize),
    /// The row adds up so many rows, which [`Length::Full`] shows. Its text is in square brackets.
    Folded(usize),
    /// The row stands for so many items, which only the report's own fields list.
    OnlyInReport(usize),
    /// An input was taken as it is, and may have been meant as pixel values.
    MayBePixels,
    /// No system was named, so Vela's default was assumed. The row ends by saying so, in brackets.
    DefaultSystem,
    /// The address of a library's kernel table was not given, and cannot be found.
    NoKernelTable,
    /// The step that failed was not given, and several are possible.
    SeveralSteps,
}

impl Table {
    pub(super) fn with_numbers(number_columns: &'static [usize]) -> Self {
        Self { number_columns, ..Self::default() }
    }

    pub(super) fn headed(headings: &[&str], number_columns: &'static [usize]) -> Self {
        Self { headings: owned(headings), number_columns, ..Self::default() }
    }

    pub(super) fn row(&mut self, cells: &[&str]) {
        self.hinted_row(cells, None);
    }

    pub(super) fn hinted_row(&mut self, cells: &[&str], hint: Option<Hint>) {
        self.rows.push(Row { cells: owned(cells), hint });
    }

    /// Ends a list that was cut, if it was. `label` is the cells before the count.
    pub(super) fn more(&mut self, label: &[&str], count: usize, hint: fn(usize) -> Hint) {
        if count > 0 {
            let text = format!("... {count} more");
            self.hinted_row(&[label, &[&text]].concat(), Some(hint(count)));
        }
    }

    /// How many cells its longest row has.
    pub fn columns(&self) -> usize {
        self.rows.iter().map(|row| row.cells.len()).fold(self.headings.len(), usize::max)
    }
}

fn owned(cells: &[&str]) -> Vec<String> {
    cells.iter().map(ToString::to_string).collect()
}
