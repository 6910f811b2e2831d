//! Extracts the answer's text from a JSON reply that is still being streamed.

use std::sync::{LazyLock, Mutex, PoisonError};

use regex::Regex;

/// Matches the answer so far, up to any incomplete escape. A reply with research requests does not
/// match.
static ANSWER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let start = r#"\{\s*(?:"research"\s*:\s*\[\s*\]\s*,\s*)?"answer"\s*:\s*""#;
    let pair = r"\\u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}";
    let single = r"\\u(?:[0-9a-cA-Ce-fE-F][[:xdigit:]]|[dD][0-7])[[:xdigit:]]{2}";
    Regex::new(&format!(r#"{start}((?:[^"\\]|\\[^u]|{pair}|{single})*)"#)).ok()
});

/// Adapts a listener for new pieces of the answer to a callback that receives the whole reply so
/// far. If a retried call gives different text, no more pieces are sent.
pub(super) fn of_answer(listener: impl Fn(&str)) -> impl Fn(&str) {
    let sent = Mutex::new(String::new());
    move |reply| {
        let mut sent = sent.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = so_far(reply).unwrap_or_default();
        if let Some(piece) = answer.strip_prefix(&**sent).filter(|piece| !piece.is_empty()) {
            listener(piece);
            sent.push_str(piece);
        }
    }
}

fn so_far(reply: &str) -> Option<String> {
    let thinks = reply.trim_start().starts_with("<think>");
    let reply = if thinks { reply.split_once("</think>")?.1 } else { reply };
    let found = ANSWER.as_ref()?.captures(reply)?;
    serde_json::from_str(&format!("\"{}\"", &found[1])).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(reply: &str) -> Vec<String> {
        let heard = Mutex::new(Vec::new());
        let listener = of_answer(|piece| heard.lock().unwrap().push(piece.to_owned()));
        reply.char_indices().for_each(|(at, c)| listener(&reply[..at + c.len_utf8()]));
        drop(listener);
        heard.into_inner().unwrap()
    }

    #[test]
    fn an_answer_comes_whole_wherever_its_reply_is_cut() {
        let found = pieces(r#"{"research": [], "answer": "a\n\"é\u00e9\ud83d\ude00\\"}"#);
        assert_eq!(found, ["a", "\n", "\"", "é", "é", "😀", "\\"]);
    }

    #[test]
    fn research_and_thoughts_are_not_shown() {
        assert!(pieces(r#"{"research": ["OVERVIEW:"], "answer": "soon"}"#).is_empty());
        assert_eq!(pieces(r#"<think>{"answer": "no"}</think>{"answer": "ok"}"#), ["o", "k"]);
    }
}
