//! Taking figures in turns, and showing them.

use clmux_tests::Run;

/// The figures of each contender, round by round.
pub(crate) struct Samples(pub(crate) Vec<(String, Vec<f64>)>);

/// Runs each contender `rounds` times, in turns that start with each in turn, after one run to
/// warm up. Each run prints at least `N` figures, one to a line.
pub(crate) fn alternate<const N: usize>(runs: &[(String, Run)], rounds: usize) -> [Samples; N] {
    let mut all = [(); N]
        .map(|()| Samples(runs.iter().map(|(name, _)| (name.clone(), Vec::new())).collect()));
    runs.iter().for_each(|(_, run)| _ = run.clone().ok());
    for round in 0..rounds {
        for index in (0..runs.len()).map(|offset| (round + offset) % runs.len()) {
            let outcome = runs[index].1.clone().ok();
            for (samples, line) in all.iter_mut().zip(outcome.lines()) {
                samples.0[index].1.push(line.parse().expect("a figure"));
            }
        }
    }
    all
}

impl Samples {
    /// Each median, the middle half of the runs, and the ratio to the contender at `reference`.
    /// That is the median of the rounds' ratios, on which a machine's changing load has least effect.
    pub(crate) fn print(&self, title: &str, reference: usize) {
        let (reference, bases) = &self.0[reference];
        let width = self.0.iter().map(|(name, _)| name.len()).max().unwrap_or(0).max(26);
        println!("\n{title}");
        for (name, figures) in &self.0 {
            let [low, median, high] = quartiles(figures.clone());
            let [_, ratio, _] =
                quartiles(figures.iter().zip(bases).map(|(own, base)| own / base).collect());
            let spread =
                if figures.len() > 1 { format!("({low:.2} to {high:.2})") } else { String::new() };
            println!("  {name:width$} {median:10.2} {spread:24} {ratio:5.2} of {reference}");
        }
    }
}

fn quartiles(mut figures: Vec<f64>) -> [f64; 3] {
    figures.sort_by(f64::total_cmp);
    [1, 2, 3].map(|which| figures[(figures.len() - 1) * which / 4])
}
