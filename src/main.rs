//! The `lap4d` command.

fn main() -> std::process::ExitCode {
    lap4d::cli::main()
}
