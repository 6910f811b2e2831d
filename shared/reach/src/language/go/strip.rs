//! Removes what cannot lead to code from a Go file before it is parsed. Comments, tables and
//! constants are over half of a typical vendor folder. Every line keeps its number.

/// Rows of literals are dropped only after this many, so no field's position changes.
const KEPT_ROWS: usize = 8;
const MAX_STRING_BYTES: usize = 256;
const DIRECTIVES: [&str; 2] = ["//export ", "//go:"];

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Space,
    Comment,
    Literal,
    /// A string that may name members.
    Template,
    Word,
    Mark(u8),
}

#[derive(Default)]
struct Stripper {
    text: String,
    /// Where the current line starts in `text`.
    start: usize,
    /// The line's tokens, without spaces and comments.
    line: Vec<Token>,
    /// The brackets that are open. `depth` is how many were open at the line's start.
    open: Vec<u8>,
    depth: usize,
    /// Whether a bracket from an earlier line closes in this one.
    has_closed: bool,
    in_constants: bool,
    rows: usize,
}

pub fn strip_inert(source: &str) -> String {
    let mut stripper = Stripper::default();
    let mut rest = source;
    while !rest.is_empty() {
        let (token, length) = next_token(rest);
        let (text, after) = rest.split_at(length);
        stripper.add(token, text);
        rest = after;
    }
    stripper.text
}

impl Stripper {
    fn add(&mut self, token: Token, text: &str) {
        let breaks = || text.matches('\n');
        match token {
            Token::Mark(b'\n') => return self.end_line(),
            Token::Space => return self.text.push(' '),
            Token::Comment if DIRECTIVES.iter().any(|it| text.starts_with(it)) => {
                return self.text.push_str(text);
            }
            Token::Comment => {
                self.text.push(' ');
                return breaks().for_each(|_| self.end_line());
            }
            Token::Literal if text.len() > MAX_STRING_BYTES => {
                self.text.extend(["`"].into_iter().chain(breaks()).chain(["`"]));
            }
            _ => self.text.push_str(text),
        }
        match token {
            Token::Mark(bracket @ (b'(' | b'[' | b'{')) => self.open.push(bracket),
            Token::Mark(b')' | b']' | b'}') => {
                self.open.pop();
                self.has_closed |= self.open.len() < self.depth;
            }
            _ => {}
        }
        self.line.push(token);
    }

    fn end_line(&mut self) {
        if self.depth == 0 {
            self.in_constants = self.text[self.start..].trim() == "const (";
        }
        let is_level = self.open.len() == self.depth && !self.has_closed;
        let is_constant = self.in_constants
            && self.depth == 1
            && matches!(
                self.line[..],
                [Token::Word, Token::Mark(b'='), Token::Literal]
                    | [Token::Word, Token::Mark(b'='), Token::Mark(b'-'), Token::Literal]
            );
        let is_data = |token: &Token| {
            matches!(token, Token::Literal | Token::Mark(b',' | b':' | b'{' | b'}' | b'-'))
        };
        let is_row = is_level
            && self.open.last() == Some(&b'{')
            && self.line.last() == Some(&Token::Mark(b','))
            && self.line.iter().all(is_data);
        if !self.line.is_empty() {
            self.rows = if is_row { self.rows + 1 } else { 0 };
        }
        if is_constant || (is_row && self.rows > KEPT_ROWS) {
            let breaks = self.text[self.start..].matches('\n').count();
            self.text.truncate(self.start);
            self.text.extend(std::iter::repeat_n('\n', breaks));
        }
        self.text.push('\n');
        self.line.clear();
        (self.start, self.depth, self.has_closed) = (self.text.len(), self.open.len(), false);
    }
}

/// The first token and its length. An unclosed token is left to the parser.
fn next_token(text: &str) -> (Token, usize) {
    let bytes = text.as_bytes();
    let run = |fits: fn(&u8) -> bool| bytes.iter().take_while(|byte| fits(byte)).count();
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let string = |length: usize| match text[..length].contains("{{") {
        true => (Token::Template, length),
        false => (Token::Literal, length),
    };
    let found = match bytes {
        [b' ' | b'\t' | b'\r', ..] => {
            Some((Token::Space, run(|byte| matches!(byte, b' ' | b'\t' | b'\r'))))
        }
        [b'/', b'/', ..] => Some((Token::Comment, text.find('\n').unwrap_or(text.len()))),
        [b'/', b'*', ..] => Some(
            text[2..].find("*/").map_or((Token::Word, text.len()), |at| (Token::Comment, at + 4)),
        ),
        [b'`', ..] => text[1..].find('`').map(|at| string(at + 2)),
        [quote @ (b'"' | b'\''), ..] => {
            let line = || (Token::Word, text.find('\n').unwrap_or(text.len()));
            Some(quoted(bytes, *quote).map_or_else(line, string))
        }
        [b'0'..=b'9', ..] => Some((Token::Literal, run(is_word))),
        [first, ..] if is_word(first) => Some((Token::Word, run(is_word))),
        _ => None,
    };
    found.unwrap_or((Token::Mark(bytes[0]), 1))
}

fn quoted(bytes: &[u8], quote: u8) -> Option<usize> {
    let mut at = 1;
    loop {
        match *bytes.get(at)? {
            b'\n' => return None,
            b'\\' if bytes.get(at + 1) != Some(&b'\n') => at += 2,
            byte if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn words(source: &str) -> String {
        let stripped = strip_inert(source);
        assert_eq!(stripped.matches('\n').count(), source.matches('\n').count());
        stripped.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn comments_and_plain_constants_go() {
        assert_eq!(
            words("// a\nconst ( // b\n\tA = 1\n\tB = -2 /* c\n*/\n\tC = Kind(3)\n)\n//export D\n"),
            "const ( C = Kind(3) ) //export D"
        );
        let kept = "var (\nA = 1\n)\nfunc f() {\nx = \"//\" + `/*` + '\"'\ng()\n}\n";
        assert_eq!(words(kept), kept.trim().replace('\n', " "));
    }

    #[test]
    fn a_table_keeps_its_first_rows_and_all_that_name_something() {
        let rows = "1: {2, \"a\"},\n".repeat(KEPT_ROWS);
        let kept = format!("T{{\n{rows}3: {{f}},\n\"{{{{.Name}}}}\",\n}}\n");
        assert_eq!(words(&kept.replace(&rows, &rows.repeat(3))), words(&kept));
        assert_eq!(words(&kept), kept.trim().replace('\n', " "));
    }

    #[test]
    fn arguments_keep_their_places() {
        let call = format!("f(\n{}g,\n)\n", "1,\n".repeat(3 * KEPT_ROWS));
        assert_eq!(words(&call), call.trim().replace('\n', " "));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn any_text_keeps_its_lines(source in "(const \\(\n|A = 1|1,\n|[\n\"'`/*\\\\{}()é ]){0,60}") {
            words(&source);
        }
    }
}
