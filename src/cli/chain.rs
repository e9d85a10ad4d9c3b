//! Words the chain of calls from an obstacle back to its request, as the notes of a refusal.

use llgrad::refusal::{Location, Refusal, demangle};

/// How many notes are kept at each end of a long chain.
const KEPT: usize = 8;

/// One note for each of the user's frames, and one for each run of a library's.
pub fn notes(refusal: &Refusal) -> Vec<String> {
    let shown = refusal.at();
    // A line tells overloads apart. Where there is none, the parameters must.
    let place = |frame: &Location| match frame.source {
        None => format!("`{}`", demangle(&frame.function)),
        Some(_) if std::ptr::eq(frame, shown) => format!("`{}`", brief(&frame.function)),
        Some(_) => format!("`{}` at {frame}", brief(&frame.function)),
    };
    // What lies between the request and the user's outermost function is the request's own plumbing.
    let outermost = refusal.frames.iter().rposition(|frame| !frame.is_library());
    let frames = &refusal.frames[..outermost.map_or(refusal.frames.len(), |last| last + 1)];

    let runs = frames.chunk_by(|inner, outer| inner.is_library() && outer.is_library());
    let mut notes: Vec<_> = (runs.enumerate())
        .map(|(index, run)| {
            let what = if run[0].is_library() { library(run) } else { place(&run[0]) };
            format!("{} {what}", if index == 0 { "in" } else { "called from" })
        })
        .collect();
    if let Some(skipped @ 2..) = notes.len().checked_sub(2 * KEPT) {
        notes.splice(KEPT..KEPT + skipped, [format!("({skipped} more calls)")]);
    }
    notes.extend(refusal.request.iter().map(|request| format!("requested in {}", place(request))));
    notes
}

/// Names a run of library frames by its outermost, which is the one that the user called.
fn library(run: &[Location]) -> String {
    let name = brief(&run[run.len() - 1].function);
    match run.len() - 1 {
        0 => format!("`{name}`"),
        1 => format!("`{name}`, through 1 more library function"),
        more => format!("`{name}`, through {more} more library functions"),
    }
}

/// A name without its result, its parameters and its generic arguments.
fn brief(symbol: &str) -> String {
    let symbol = symbol.trim_start_matches("llgrad_model_");
    let bare = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let is_cpp = symbol.starts_with("_Z") && rustc_demangle::try_demangle(symbol).is_err();
    let cpp = is_cpp.then(|| cpp_demangle::Symbol::new(symbol).ok()?.demangle_with_options(&bare).ok());
    let name = cpp.flatten().unwrap_or_else(|| demangle(symbol)).replace("::<", "<");

    let (mut brief, mut depth) = (String::new(), 0);
    for c in name.chars() {
        let opens = !brief.is_empty() && !brief.trim_end_matches('<').ends_with("operator");
        match c {
            '<' if opens => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => brief.push(c),
            _ => {}
        }
    }
    brief
}
