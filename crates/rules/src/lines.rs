//! Splits a rule file into lines, expands alternatives and cuts tokens.

/// Expands `{a|b}` and `[a|b]`. All groups of one kind of bracket advance together, and the two
/// kinds vary independently. An empty group repeats the first. Returns the suffix for the rule's name beside each text.
pub(crate) fn expand(text: &str) -> Result<Vec<(String, String)>, String> {
    let mut all = Vec::new();
    for (outer, text) in expand_groups(text, '{', '}')? {
        all.extend(
            expand_groups(&text, '[', ']')?
                .into_iter()
                .map(|(inner, text)| (format!("{outer}{inner}"), text)),
        );
    }
    Ok(all)
}

fn expand_groups(text: &str, open: char, close: char) -> Result<Vec<(String, String)>, String> {
    let mut pieces = text.split(open);
    let head = pieces.next().unwrap_or_default();
    let mut groups: Vec<(Vec<&str>, &str)> = pieces
        .map(|piece| piece.split_once(close).map(|(group, tail)| (group.split('|').collect(), tail)))
        .collect::<Option<_>>()
        .ok_or_else(|| format!("`{open}` is not closed"))?;
    let Some((first, _)) = groups.first().cloned() else { return Ok(vec![(String::new(), text.to_owned())]) };
    for (group, _) in groups.iter_mut().filter(|(group, _)| group[..] == [""]) {
        group.clone_from(&first);
    }
    if groups.iter().any(|(group, _)| group.len() != first.len()) {
        return Err(format!(
            "each `{open}{close}` of a line must hold {} alternatives, as the first does",
            first.len()
        ));
    }
    let is_label = |(index, word): (usize, &&str)| {
        word.starts_with(char::is_alphabetic)
            && word.chars().all(is_word_part)
            && !first[..index].contains(word)
    };
    let labelled = first.iter().enumerate().all(is_label);
    let choose = |choice: usize| {
        let suffix = if labelled { format!(".{}", first[choice]) } else { format!(".{}", choice + 1) };
        (suffix, groups.iter().fold(head.to_owned(), |text, (group, tail)| text + group[choice] + tail))
    };
    Ok((0..first.len()).map(choose).collect())
}

pub(crate) fn is_word_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.')
}

pub(crate) struct Tokens<'a> {
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Tokens { rest: text.trim() }
    }

    pub(crate) fn rest(&self) -> &'a str {
        self.rest
    }

    /// A word or number, an arrow or one other character; empty at the end.
    pub(crate) fn peek(&self) -> &'a str {
        let rest = self.rest;
        let sign = usize::from(rest.starts_with('-'));
        let length = match rest[sign..].find(|character| !is_word_part(character)) {
            _ if rest.starts_with("=>") || rest.starts_with("->") => 2,
            Some(0) => rest.chars().next().map_or(0, char::len_utf8),
            Some(length) => sign + length,
            None => rest.len(),
        };
        &rest[..length]
    }

    pub(crate) fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = self.rest[token.len()..].trim_start();
        token
    }

    pub(crate) fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        if found {
            self.next();
        }
        found
    }

    pub(crate) fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    pub(crate) fn word(&mut self) -> Result<&'a str, String> {
        if self.peek().starts_with(|first: char| first.is_ascii_alphabetic()) {
            Ok(self.next())
        } else {
            Err(self.unexpected("a name"))
        }
    }

    pub(crate) fn finish(&self) -> Result<(), String> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.unexpected("the end of the line")) }
    }

    fn unexpected(&self, wanted: &str) -> String {
        match self.peek() {
            "" => format!("expected {wanted}, found the end of the line"),
            token => format!("expected {wanted}, found `{token}`"),
        }
    }
}
