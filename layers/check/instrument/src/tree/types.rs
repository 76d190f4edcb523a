//! Types, which clang's tree gives only as text.

use serde::Deserialize;

/// As in `const __global float *__private`, with the outermost `typedef` looked through.
#[derive(Default, Deserialize)]
#[serde(from = "Spelling")]
pub(crate) struct Type(String);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spelling {
    qual_type: String,
    desugared_qual_type: Option<String>,
}

impl From<Spelling> for Type {
    fn from(spelling: Spelling) -> Self {
        Self(spelling.desugared_qual_type.unwrap_or(spelling.qual_type))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Space {
    Global,
    Constant,
    Local,
    Private,
    Generic,
}

impl Type {
    pub(crate) fn is_pointer(&self) -> bool {
        let Some((_, after)) = self.0.rsplit_once('*') else { return false };
        // `*[4]` is an array, and `(*)[4]` a pointer to one.
        after.matches(['[', ')']).next() != Some("[")
    }

    /// That of an object of this type. `None` for a value.
    pub(crate) fn space(&self) -> Option<Space> {
        space_in(self.own_part())
    }

    /// That of what it points to. `None` if a `typedef` hides it.
    pub(crate) fn target_space(&self) -> Option<Space> {
        space_in(self.0.rsplit('*').nth(1)?)
    }

    pub(crate) fn is_volatile(&self) -> bool {
        words(self.own_part()).any(|word| word == "volatile")
    }

    /// That of an array.
    pub(crate) fn length(&self) -> Option<u64> {
        let (_, rest) = self.own_part().split_once('[').filter(|_| !self.is_pointer())?;
        rest.split_once(']')?.0.parse().ok()
    }

    pub(crate) fn is_open_array(&self) -> bool {
        !self.is_pointer() && self.0.contains("[]")
    }

    /// 1 for a scalar.
    pub(crate) fn lanes(&self) -> u32 {
        let lanes = self.0.split_once("vector_type(").and_then(|(_, rest)| rest.split_once(')'));
        lanes.and_then(|(lanes, _)| lanes.parse().ok()).unwrap_or(1)
    }

    /// The scalar of a floating type, and the integer type of that size.
    pub(crate) fn floating(&self) -> Option<(&'static str, &'static str)> {
        let mut types = [("half", "ushort"), ("float", "uint"), ("double", "ulong")].into_iter();
        types.find(|it| !self.0.contains(['*', '[']) && words(&self.0).any(|word| word == it.0))
    }

    /// A scalar or a vector.
    pub(crate) fn is_number(&self) -> bool {
        let is_integer = |word| matches!(word, "char" | "short" | "int" | "long" | "bool");
        self.floating().is_some() || !self.0.contains(['*', '[']) && words(&self.0).any(is_integer)
    }

    /// An image or a sampler.
    pub(crate) fn is_opaque(&self) -> bool {
        words(&self.0)
            .any(|word| word == "sampler_t" || word.starts_with("image") && word.ends_with("_t"))
    }

    fn own_part(&self) -> &str {
        self.0.rsplit('*').next().unwrap_or_default()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

fn space_in(text: &str) -> Option<Space> {
    words(text).find_map(|word| match word {
        "__global" => Some(Space::Global),
        "__constant" => Some(Space::Constant),
        "__local" => Some(Space::Local),
        "__private" => Some(Space::Private),
        "__generic" => Some(Space::Generic),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pointers_are_told_from_arrays_of_them() {
        let read = |text: &str| {
            let it = Type(text.into());
            (it.is_pointer(), it.space(), it.length())
        };
        assert_eq!(read("__local float (*__private)[4]"), (true, Some(Space::Private), None));
        assert_eq!(read("__global int *__local[3]"), (false, Some(Space::Local), Some(3)));
        assert_eq!(read("__local float[8][4]"), (false, Some(Space::Local), Some(8)));
        assert_eq!(
            read("__global float * __attribute__((ext_vector_type(4)))"),
            (true, None, None)
        );
    }
}
