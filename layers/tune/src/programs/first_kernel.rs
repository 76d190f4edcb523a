//! Finding the name of a program's first kernel, with no compiler.

/// The first function that has the qualifier `kernel`, or a macro such as hashcat's `KERNEL_FQ` or
/// OpenMM's `KERNEL`. Conditions of the preprocessor are not evaluated.
pub(super) fn of_source(mut source: &[u8]) -> Option<&[u8]> {
    let (mut is_kernel, mut has_type, mut depth) = (false, false, 0_usize);
    let mut previous: &[u8] = b"";
    loop {
        let token = next_token(&mut source)?;
        match token {
            b"(" if has_type && depth == 0 && is_name(previous) => return Some(previous),
            b"(" => depth += 1,
            b")" => depth = depth.saturating_sub(1),
            b";" | b"{" | b"}" => (is_kernel, has_type, depth) = (false, false, 0),
            _ if depth > 0 => {}
            b"void" => has_type = is_kernel,
            _ => is_kernel |= is_qualifier(token),
        }
        previous = token;
    }
}

fn is_qualifier(token: &[u8]) -> bool {
    matches!(token, b"kernel" | b"__kernel") || token.windows(6).any(|part| part == b"KERNEL")
}

fn is_name(token: &[u8]) -> bool {
    token.iter().all(is_in_word) && !token.starts_with(b"__attribute") && token != b"void"
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}

/// Takes a word or a sign off `source`, past any comments, literals and directives.
fn next_token<'a>(source: &mut &'a [u8]) -> Option<&'a [u8]> {
    loop {
        let rest = source.trim_ascii_start();
        let (length, is_token) = match rest {
            [] => return None,
            [b'/', b'*', ..] => (2 + length_through(&rest[2..], b"*/"), false),
            [b'/', b'/', ..] | [b'#', ..] => (length_through(rest, b"\n"), false),
            [quote @ (b'"' | b'\''), ..] => (1 + length_through(&rest[1..], &[*quote]), false),
            _ => (rest.iter().take_while(|byte| is_in_word(byte)).count().max(1), true),
        };
        let token;
        (token, *source) = rest.split_at(length);
        if is_token {
            return Some(token);
        }
    }
}

/// Up to and with the first `end` that no backslash escapes, or else all.
fn length_through(text: &[u8], end: &[u8]) -> usize {
    let mut at = 0;
    while at < text.len() && !text[at..].starts_with(end) {
        at += match text[at..] {
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', ..] if end != b"*/" => 2,
            _ => 1,
        };
    }
    text.len().min(at + end.len())
}

/// The name in the first `OpEntryPoint` of a little-endian module.
pub(super) fn of_spir_v(module: &[u8]) -> Option<&[u8]> {
    const MAGIC: u32 = 0x0723_0203;
    const HEADER_WORDS: usize = 5;
    const OP_ENTRY_POINT: u16 = 15;

    let words = module.strip_prefix(&MAGIC.to_le_bytes())?.as_chunks::<4>().0;
    let mut rest = words.get(HEADER_WORDS - 1..)?;
    loop {
        let word = u32::from_le_bytes(*rest.first()?);
        let instruction;
        (instruction, rest) = rest.split_at_checked((word as usize >> 16).max(1))?;
        if word as u16 == OP_ENTRY_POINT {
            // The execution model and the function come before the name.
            let mut name = instruction.get(3..)?.as_flattened().split(|&byte| byte == 0);
            return name.next().filter(|name| !name.is_empty());
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_source_without_a_kernel_has_no_name() {
        assert_eq!(
            of_source(b"void kernel_helper(int KERNEL_SIZE) { /* kernel void a() */ }"),
            None
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_first_kernel_is_found_behind_whatever_only_looks_like_one(
            before in prop::collection::vec(prop::sample::select(&[
                "// kernel void a()\n", "/* kernel void b() \\*/", "#define K \\\r\n kernel void c()\n",
                "constant char s[] = \"\\\" kernel void d()\";", "void e(int KERNEL_SIZE) { f('\"'); }",
                "constant int KERNEL_SIZE = 3;", "#define KERNEL __kernel\n",
            ][..]), 0..5),
            head in prop::sample::select(&[
                "kernel void", "__kernel\r\nvoid", "KERNEL_FQ void", "KERNEL void", "kernel /**/ void",
                "kernel __attribute__((reqd_work_group_size(1, 1, 1))) void",
                "__kernel void __attribute__ ((vec_type_hint(int)))",
            ][..]),
        ) {
            let source = format!("{}{head} r_4 (global int *a) {{}} kernel void z() {{}}", before.concat());
            prop_assert_eq!(of_source(source.as_bytes()), Some(&b"r_4"[..]));
        }

        #[test]
        fn a_name_is_a_whole_word_of_any_source(source in r#"(kernel |void |k|[/*#"'\\(){;\n é]){0,24}"#) {
            prop_assert!(of_source(source.as_bytes()).is_none_or(|name| !name.is_empty() && is_name(name)));
        }

        #[test]
        fn a_module_gives_its_entry_point_unless_that_is_cut_off(length in 0..=52_usize) {
            let start = [0x0723_0203_u32, 0x10000, 0, 9, 0, 2 << 16 | 17, 6, 5 << 16 | 15, 6, 1];
            let module = [start.map(u32::to_le_bytes).as_flattened(), b"twice\0\0\0more"].concat();
            prop_assert_eq!(of_spir_v(&module[..length]), (length >= 48).then_some(&b"twice"[..]));
        }
    }
}
