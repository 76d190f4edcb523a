//! Reads what a program of `c/cases.h` and the layer have written between them.

/// One case, and all that was written during it.
pub(crate) struct Case<'a> {
    pub(crate) line: u32,
    pub(crate) rule: &'a str,
    words: &'a str,
    text: &'a str,
}

pub(crate) fn cases_in(stderr: &str) -> Vec<Case<'_>> {
    let case = |piece| {
        let (head, text) = str::split_once(piece, '\n').unwrap();
        let [line, rule, words] = head.splitn(3, '|').collect::<Vec<_>>()[..] else {
            panic!("{head}")
        };
        Case { line: line.parse().unwrap(), rule, words, text }
    };
    stderr.split("case|").skip(1).map(case).collect()
}

fn headings(text: &str) -> Vec<&str> {
    text.lines().filter(|line| line.starts_with("error[") || line.starts_with("warning[")).collect()
}

impl Case<'_> {
    /// What is wrong with the findings of a case that was run with its mistake. `next` is the line
    /// of the next case.
    pub(crate) fn fault(&self, file: &str, next: u32) -> Option<String> {
        let in_time = self.text.split("waited\n").next().unwrap();
        let is_the_one = matches!(headings(self.text)[..], [one] if one.contains(&format!("[{}]: ", self.rule)) && in_time.contains(one));
        let has_words = self
            .words
            .split('…')
            .try_fold(in_time, |rest, words| Some(rest.split_once(words)?.1))
            .is_some();
        let place = in_time.lines().find_map(|line| {
            line.strip_prefix("  at ")?.strip_suffix(')')?.split_once(&format!("({file}:"))
        });
        let is_placed = place.is_some_and(|(_, line)| {
            (self.line..next.max(self.line + 1)).contains(&line.parse().unwrap())
        });
        (!(is_the_one && has_words && is_placed)).then(|| {
            format!(
                "{file}:{}: expected {} with {:?}, but got:\n{}",
                self.line, self.rule, self.words, self.text
            )
        })
    }

    /// The same for one that was run without it.
    pub(crate) fn false_alarm(&self, file: &str) -> Option<String> {
        (!headings(self.text).is_empty())
            .then(|| format!("{file}:{}: a correct program got:\n{}", self.line, self.text))
    }
}
