//! What went wrong with a program.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    WrongNumber,
    Crash,
    Refusal,
    Stop,
}

impl Class {
    pub const ALL: [Self; 4] = [Self::WrongNumber, Self::Crash, Self::Refusal, Self::Stop];
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WrongNumber => "wrong number",
            Self::Crash => "crash or hang",
            Self::Refusal => "refusal",
            Self::Stop => "run-time stop",
        })
    }
}

#[derive(Clone)]
pub struct Fault {
    pub class: Class,
    pub message: String,
}

impl Fault {
    /// What faults with one cause tend to share: no numbers, names or places.
    pub fn symptom(&self) -> String {
        if self.class == Class::WrongNumber {
            return self.class.to_string();
        }
        let line = self.message.lines().find(|line| !line.is_empty()).unwrap_or_default();
        let line = match self.class {
            Class::Stop => line.splitn(3, ": ").last().unwrap_or(line),
            _ => line,
        };
        let outside_quotes = line.split('`').step_by(2).collect::<Vec<_>>().join("_");
        format!("{}: {}", self.class, outside_quotes.replace(|c: char| c.is_ascii_digit(), ""))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.class, self.message.trim())
    }
}
