//! Seeded ways to spoil bytes and text.

use fastrand::Rng;

/// Numbers at the edges of integer types.
const EDGES: [&str; 9] =
    ["0", "1", "-1", "3", "65536", "2147483648", "4294967295", "9223372036854775807", "-9223372036854775808"];

/// Cuts bytes short, or flips, overwrites, drops or repeats a few of them.
pub fn bytes(original: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..rng.choice([1, 1, 1, 2, 5]).unwrap() {
        if bytes.is_empty() {
            break;
        }
        let start = rng.usize(..bytes.len());
        let span = start..bytes.len().min(start + rng.choice([1, 4, 4, 32]).unwrap());
        match rng.u32(..12) {
            0 => bytes.truncate(start),
            1 => drop(bytes.drain(span)),
            2 => drop(bytes.splice(start..start, bytes[span].to_vec())),
            3 => bytes[span].fill(rng.choice([0, 0xff]).unwrap()),
            4 => rng.fill(&mut bytes[span]),
            _ => bytes[start] ^= 1 << rng.u32(..8),
        }
    }
    bytes
}

/// Spoils text in ways that often leave it well formed: moves a line, puts a number at an edge, or
/// puts one word in the place of another that looks like it.
pub fn text(original: &str, rng: &mut Rng) -> String {
    let mut lines: Vec<_> = original.lines().map(String::from).collect();
    let all_words: Vec<_> = words(original).collect();
    for _ in 0..rng.choice([1, 1, 1, 2]).unwrap() {
        let (at, other) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
        match rng.u32(..16) {
            0 => lines[at].clear(),
            1 => lines.swap(at, other),
            2 => lines.insert(at, lines[other].clone()),
            _ => {
                let mut line: Vec<_> = words(&lines[at]).collect();
                let spares_keywords = rng.f64() < 0.7;
                let is_fair =
                    |word: &str| word.contains(is_letter) && !(spares_keywords && look(word) == Some('a'));
                let places: Vec<_> = (0..line.len()).filter(|&index| is_fair(line[index])).collect();
                let Some(place) = rng.choice(places) else { continue };
                let alike: Vec<_> = all_words.iter().filter(|word| look(word) == look(line[place])).collect();
                line[place] = match line[place].parse::<i64>() {
                    Ok(_) => rng.choice(EDGES).unwrap(),
                    Err(_) => rng.choice(alike).unwrap_or(&""),
                };
                lines[at] = line.concat();
            }
        }
    }
    lines.join("\n")
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || "_%@!#.".contains(c)
}

/// The words of a text, and what lies between them.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.as_bytes().chunk_by(|&a, &b| is_letter(a.into()) == is_letter(b.into()));
    runs.map(|run| std::str::from_utf8(run).expect("the text is ASCII"))
}

fn look(word: &str) -> Option<char> {
    word.chars().next().map(|first| if first.is_alphabetic() { 'a' } else { first })
}
