//! Learning a driver's own macros from a program that is built and never run.
//!
//! Each condition becomes a 0 or a 1 in the name of a kernel.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

/// Drivers make file names of kernels' names.
const BITS_IN_NAME: usize = 128;

pub type Macros = BTreeMap<String, Macro>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Macro {
    Undefined,
    /// Its value has not been asked for.
    Defined,
    Number {
        bits: u64,
        is_signed: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Question {
    pub name: String,
    pub wants_value: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Probe(pub Vec<Question>);

impl Probe {
    pub fn source(&self) -> String {
        let conditions = Vec::from_iter(self.0.iter().flat_map(Question::conditions));
        let mut source = String::from("#define CLMUX_PASTE(a, b) a##b\n");
        source += "#define CLMUX_JOIN(a, b) CLMUX_PASTE(a, b)\n";
        for (part, conditions) in conditions.chunks(BITS_IN_NAME).enumerate() {
            let mut names = vec![format!("clmux_{part:06}_")];
            for (index, (name, test)) in conditions.iter().enumerate() {
                let bit = format!("CLMUX_{part}_{index}");
                let exists = if *name == "true" { "1".into() } else { format!("defined({name})") };
                _ = writeln!(source, "#if {exists} && ({test})\n#define {bit} 1");
                _ = writeln!(source, "#else\n#define {bit} 0\n#endif");
                names.push(bit);
            }
            _ = writeln!(source, "kernel void {}(int unused) {{}}", joined(&names));
        }
        source
    }

    /// From the names of the kernels that [`Self::source`] builds to, in any order.
    pub fn answers(&self, mut kernels: Vec<String>) -> Option<Macros> {
        kernels.sort();
        let digits = kernels.iter().filter_map(|name| name.rsplit('_').next()).flat_map(str::bytes);
        let (mut digits, mut macros) = (digits.map(|digit| digit == b'1'), Macros::new());
        for question in &self.0 {
            let is_defined = digits.next()?;
            let mut answer = Macro::Defined;
            if question.wants_value {
                let (is_signed, mut bits) = (digits.next()?, 0);
                for bit in 0..u64::BITS {
                    bits |= u64::from(digits.next()?) << bit;
                }
                answer = Macro::Number { bits, is_signed };
            }
            macros
                .insert(question.name.clone(), if is_defined { answer } else { Macro::Undefined });
        }
        Some(macros)
    }
}

impl Question {
    fn conditions(&self) -> Vec<(&str, String)> {
        let mut tests = vec!["1".into()];
        if self.wants_value {
            // The sum lets a macro be empty.
            let value = format!("({} + 0)", self.name);
            tests.push(format!("{value} * 0 - 1 < 0"));
            tests.extend((0..u64::BITS).map(|bit| format!("{value} >> {bit} & 1")));
        }
        tests.into_iter().map(|test| (&*self.name, test)).collect()
    }
}

fn joined(names: &[String]) -> String {
    if let [name] = names {
        return name.clone();
    }
    let (first, second) = names.split_at(names.len() / 2);
    format!("CLMUX_JOIN({}, {})", joined(first), joined(second))
}
