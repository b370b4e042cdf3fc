//! Splits text into tokens, and reads the small pieces that are one token each.

use std::fmt;
use std::str::FromStr;

use super::names::Named;

/// Where and why text is not a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// Counts from 1.
    pub line: usize,
    pub problem: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.problem)
    }
}

impl std::error::Error for ParseError {}

pub(super) type Result<T> = std::result::Result<T, ParseError>;

/// The end of a line is the token `"\n"`, and the end of the text is `""`.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    next: &'a str,
    rest: &'a str,
    line: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut tokens = Self { next: "", rest: text, line: 1 };
        tokens.advance();
        tokens
    }

    pub fn peek(&self) -> &'a str {
        self.next
    }

    pub fn advance(&mut self) -> &'a str {
        let mut rest = self.rest.trim_start_matches([' ', '\t']);
        if rest.starts_with("//") {
            rest = &rest[rest.find(['\r', '\n']).unwrap_or(rest.len())..];
        }
        let token = self.next;
        self.line += usize::from(token == "\n");
        (self.next, self.rest) = match rest.strip_prefix("\r\n").or(rest.strip_prefix('\r')) {
            Some(next_line) => ("\n", next_line),
            None => rest.split_at(token_length(rest)),
        };
        token
    }

    pub fn error(&self, problem: String) -> ParseError {
        ParseError { line: self.line, problem }
    }

    pub fn expected(&self, what: &str) -> ParseError {
        let found = match self.next {
            "" => "the end of the text".into(),
            "\n" => "the end of the line".into(),
            token => format!("{:?}", token.chars().take(40).collect::<String>()),
        };
        self.error(format!("expected {what}, but found {found}"))
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.take(|next| (next == token).then_some(())).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// Consumes the next token if `read` makes something of it.
    pub fn take<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let value = read(self.next)?;
        self.advance();
        Some(value)
    }

    pub fn read<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.take(read).ok_or_else(|| self.expected(what))
    }

    pub fn named<T: Named>(&mut self) -> Result<T> {
        self.read(T::WHAT, T::from_name)
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        self.read("a whole number in range", |token| token.parse().ok())
    }

    /// `#3`
    pub fn index(&mut self) -> Result<u32> {
        self.read("an index such as `#0`", |token| token.strip_prefix('#')?.parse().ok())
    }

    pub fn string(&mut self) -> Result<String> {
        self.read("a quoted string with Rust's escapes", unquote)
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.next, "\n" | "")
    }

    pub fn end_line(&mut self) -> Result<()> {
        if !self.at_line_end() {
            return Err(self.expected("the end of the line"));
        }
        self.skip_blank_lines();
        Ok(())
    }

    pub fn skip_blank_lines(&mut self) {
        while self.eat("\n") {}
    }

    /// Steps through `(a, b)` once its `(` is read: true if item number `index` follows.
    pub fn list_continues(&mut self, index: usize) -> Result<bool> {
        if self.eat(")") {
            return Ok(false);
        }
        if index > 0 && !self.eat(",") {
            return Err(self.expected("`,` or `)`"));
        }
        Ok(true)
    }

    /// Reads `(a, b)`.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let mut items = Vec::new();
        while self.list_continues(items.len())? {
            items.push(item(self)?);
        }
        Ok(items)
    }
}

fn token_length(text: &str) -> usize {
    let is_mark = |c| "\n(){},:=".contains(c);
    match text.chars().next() {
        None => 0,
        Some('"') => {
            let mut escaped = false;
            for (at, byte) in text.bytes().enumerate().skip(1) {
                match byte {
                    b'\n' => return at,
                    b'"' if !escaped => return at + 1,
                    _ => escaped = byte == b'\\' && !escaped,
                }
            }
            text.len()
        }
        Some(first) if is_mark(first) => 1,
        Some(_) => text.find(|c| is_mark(c) || " \t\r\"".contains(c)).unwrap_or(text.len()),
    }
}

fn unquote(token: &str) -> Option<String> {
    let mut chars = token.strip_prefix('"')?.strip_suffix('"')?.chars();
    let mut text = String::new();
    while let Some(c) = chars.next() {
        if c != '\\' {
            text.push(c);
            continue;
        }
        text.push(match chars.next()? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            '0' => '\0',
            'u' => {
                let (digits, rest) = chars.as_str().strip_prefix('{')?.split_once('}')?;
                chars = rest.chars();
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            c @ ('\\' | '"' | '\'') => c,
            _ => return None,
        });
    }
    Some(text)
}
