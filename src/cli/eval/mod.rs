//! `lap4d eval`: one subcommand per benchmark.

mod compare;
mod depth;
mod errors;
mod grounding;
mod m3cot;
mod segment;
mod surgcot;
mod surgraw;
mod track;

/// Score a method on a benchmark
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    benchmark: Benchmark,
}

subcommands!(Benchmark {
    Grounding: grounding,
    Segment: segment,
    Depth: depth,
    Track: track,
    Surgcot: surgcot,
    M3cot: m3cot,
    Surgraw: surgraw,
    Errors: errors,
    Compare: compare,
});

pub(crate) fn run(args: Args) -> crate::Result<()> {
    args.benchmark.run()
}
