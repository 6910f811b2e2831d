//! Looks up a file's lines for quoting in a result.

use crate::search::shortened;

pub struct Lines {
    text: String,
    /// Where each line starts in the text, and where the last one ends.
    starts: Vec<usize>,
}

impl Lines {
    pub fn of(text: String) -> Self {
        let ends = text.split_inclusive('\n').scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        let starts = [0].into_iter().chain(ends).collect();
        Self { text, starts }
    }

    /// Lines count from 1.
    fn get(&self, line: u32) -> Option<&str> {
        let end = *self.starts.get(line as usize)?;
        Some(&self.text[self.starts[(line as usize).checked_sub(1)?]..end])
    }

    /// A line without its indentation.
    pub fn code(&self, line: u32) -> Option<String> {
        self.get(line).map(|it| shortened(it.trim_start()))
    }

    pub fn between(&self, first: u32, last: u32) -> Vec<String> {
        (first..=last).map_while(|line| self.get(line)).map(shortened).collect()
    }
}
