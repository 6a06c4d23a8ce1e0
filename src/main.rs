fn main() -> std::process::ExitCode {
    eyewitness::cli::main()
}
