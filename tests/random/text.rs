//! Source in which some parts are marked as optional: without any of them, it is still free of
//! undefined behaviour.

const OPEN: char = '«';
const CLOSE: char = '»';

pub fn optional(part: &str) -> String {
    format!("{OPEN}{part}{CLOSE}")
}

/// The text without its optional part number `index`, in the order of their starts, if there is one.
pub fn without(text: &str, index: usize) -> Option<String> {
    let (start, _) = text.match_indices(OPEN).nth(index)?;
    let mut depth = 0;
    let (length, _) = text[start..].char_indices().find(|&(_, c)| {
        depth += i32::from(c == OPEN) - i32::from(c == CLOSE);
        depth == 0
    })?;
    Some([&text[..start], &text[start + length + CLOSE.len_utf8()..]].concat())
}

/// Plain source, indented by its braces.
pub fn render(text: &str) -> String {
    let (mut source, mut depth) = (String::new(), 0_usize);
    for line in text.replace([OPEN, CLOSE], "").lines().map(str::trim).filter(|line| !line.is_empty()) {
        depth = depth.saturating_sub(usize::from(line.starts_with('}')));
        source += &format!("{}{line}\n", "  ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    source
}
