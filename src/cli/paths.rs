//! Finds the inputs and outputs among any subcommand's arguments, for the rule that guards both.

use std::path::{Path, PathBuf};

use clap::ArgMatches;

use crate::Result;
use crate::media::outputs;

/// The arguments that name an output. Any other that holds a path names an input.
const OUTPUTS: [&str; 6] = ["output", "report", "preview", "picture", "recording", "to"];
/// These hold a name or a path.
const MODELS: [&str; 5] = ["segmenter", "sam", "finder", "tracker", "depth"];

pub(super) fn declare(mut matches: &ArgMatches) -> Result<outputs::Guard> {
    while let Some((_, inner)) = matches.subcommand() {
        matches = inner;
    }
    let (mut inputs, mut written) = (Vec::new(), Vec::new());
    for id in matches.ids().map(clap::Id::as_str) {
        let paths = matches.try_get_many::<PathBuf>(id).ok().flatten().into_iter().flatten();
        if OUTPUTS.contains(&id) { &mut written } else { &mut inputs }
            .extend(paths.map(PathBuf::as_path));
        let model =
            matches.try_get_one::<String>(id).ok().flatten().filter(|_| MODELS.contains(&id));
        inputs.extend(
            model.filter(|name| !["auto", "builtin"].contains(&name.as_str())).map(Path::new),
        );
    }
    outputs::declare(&inputs, &written)
}

#[cfg(test)]
mod tests {
    use std::any::TypeId;

    use clap::{Command, CommandFactory};

    use super::*;

    const INPUTS: &str = "annotations baseline classes clip clips cot data direct documents folder geometry \
         groups images input inputs labels masks offsets paper_crop path paths predictions \
         prompts python queries runs sam2_peer sam2_python scene scenes summary texts tracks \
         truth truth_classes types video videos";

    /// `tests/cli/outputs.rs` then tries each output.
    #[test]
    fn every_path_is_known_as_an_input_or_an_output() {
        fn walk(command: &Command) {
            for argument in command.get_arguments() {
                let id = argument.get_id().as_str();
                let is_path = argument.get_value_parser().type_id() == TypeId::of::<PathBuf>();
                let is_known =
                    OUTPUTS.contains(&id) || INPUTS.split_whitespace().any(|it| it == id);
                assert!(is_known || !is_path, "{} {id}", command.get_name());
                assert!(is_path || !OUTPUTS.contains(&id), "{} {id}", command.get_name());
            }
            command.get_subcommands().for_each(walk);
        }
        walk(&super::super::Cli::command());
    }
}
