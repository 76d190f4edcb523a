//! Seeded kernels: checked and unchecked results agree, and a planted access is found at its line.

use std::env;

use super::{Kernels, PARAMETERS};
use crate::support::Machine;

const KERNELS: usize = 6;
const STATEMENTS: usize = 12;
const HELPERS: &str = "#define AT(p, i) ((p)[i])
constant int table[8] = {3, 1, 4, 1, 5, 9, 2, 6};
int get(const global int *p, uint i) { return p[i]; }
const global int *later(const global int *p, uint i) { return p + i; }
void put(int *p, uint i, int value) { *(p + i) = value; }
";

/// A kernel only reads `a`, and each work-item writes its own part of `f` and of `l`.
struct Generator(u64);

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    /// A read at `index`, which is below 8.
    fn read(&mut self, index: &str) -> String {
        match self.below(10) {
            0 => format!("a[{index}]"),
            1 => format!("*(p + {index})"),
            2 => format!("own[{index}]"),
            3 => format!("table[{index}]"),
            4 => format!("l[{index}]"),
            5 => format!("AT(p, {index})"),
            6 => format!("vload4({index}, a).w"),
            7 => format!("(n & 1 ? a : p)[{index}]"),
            8 => format!("*later(p, {index})"),
            _ => format!("((const global int2 *)a)[{index}].y"),
        }
    }

    fn index(&mut self, depth: usize) -> String {
        format!("({} & 7)", self.number(depth))
    }

    fn number(&mut self, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return ["id", "n", "5"][self.below(3)].into();
        };
        let index = self.index(depth);
        match self.below(6) {
            0 => format!("({index} ^ {})", self.number(depth)),
            1 => format!("({index} > 3 ? {} : {})", self.number(depth), self.number(depth)),
            2 => format!("get(p, {index})"),
            _ => self.read(&index),
        }
    }

    fn statement(&mut self) -> String {
        let (index, value) = (self.index(2), self.number(3));
        match self.below(8) {
            0 => format!("own[{index}] ^= {value};"),
            1 => format!("put(own, {index}, {value});"),
            2 => format!("p = a + {index};"),
            3 => format!("x = x * f[id] + ({value} & 255) * 0.37f;"),
            4 => format!("for (int k = 0; k < {index}; k++) x += f[id] * ({value} & 15);"),
            5 => format!("if ({value} & 1) f[id] = x / 3; else p = later(a, {index});"),
            6 => format!(
                "n = {value}; barrier(CLK_LOCAL_MEM_FENCE); l[id % 16] = n; barrier(CLK_LOCAL_MEM_FENCE);"
            ),
            _ => format!("n = n * 31u + {value};"),
        }
    }

    /// With the number of the line that goes wrong when `bad` is 1.
    fn add_kernel(&mut self, name: &str, source: &mut String) -> usize {
        *source += &format!("kernel void {name}{PARAMETERS} {{\n");
        *source += "int id = get_global_id(0), n = id, own[8] = {id}; float x = 1; const global int *p = a;\n";
        *source += "l[id % 16] = a[id]; barrier(CLK_LOCAL_MEM_FENCE);\n";
        let (planted, mut line) = (self.below(STATEMENTS), 0);
        for place in 0..STATEMENTS {
            *source += &(self.statement() + "\n");
            if place == planted {
                let index = format!(
                    "{} + bad * {}",
                    self.index(1),
                    ["64", "-100", "100000"][self.below(3)]
                );
                *source += &format!("n ^= {};\n", self.read(&index));
                line = source.lines().count();
            }
        }
        *source += "f[id] = x + (n & 1023) + (own[id % 8] & 255);\n}\n";
        line
    }
}

fn agree_and_are_found(driver: &str, first_seed: u64) {
    let machine = Machine::with(driver);
    let seeds = env::var("CLMUX_TEST_SEEDS").map_or(1, |count| count.parse().unwrap());
    for seed in first_seed..first_seed + seeds {
        let (mut generator, mut source) = (Generator(seed), HELPERS.to_owned());
        let add =
            |index| (format!("k{index}"), generator.add_kernel(&format!("k{index}"), &mut source));
        let planted = Vec::from_iter((0..KERNELS).map(add));
        let kernels = Kernels::new(&machine, &source);
        kernels.assert_unchanged();
        let checked = kernels.check(&[], 1).ok();
        let found = kernels.findings().into_iter().map(|finding| {
            assert_eq!(finding["rule"], "kernel-out-of-bounds", "seed {seed}: {checked}");
            let line = finding["in_kernel"][0]["line"].as_u64().unwrap() as usize;
            (finding["kernel"]["name"].as_str().unwrap().to_owned(), line)
        });
        let mut found = Vec::from_iter(found);
        found.sort();
        assert_eq!(found, planted, "seed {seed}: {checked}\n{source}");
    }
}

#[test]
fn on_pocl() {
    agree_and_are_found("pocl", 1);
}

#[test]
fn on_rusticl() {
    agree_and_are_found("rusticl", 1001);
}
