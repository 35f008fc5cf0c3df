use super::pickle::Pickle;
use crate::fuzzer::fuzz;

#[test]
fn pickles() {
    let sample = include_bytes!("../../../examples/evaluators/errors/demo.pkl");
    let words =
        ["(", "}", ")", "t", "u", "s", "b", "R", "h\x01", "q\x01", "K\0", ".", "U0", "i1", "f8"];
    fuzz(5000, &[sample], &words, |bytes| {
        let length = |key| {
            let array = Pickle::parse(bytes)?.array(key)?;
            let flags = array.as_ref().and_then(|array| Some(array.flags()?.len()));
            let length = flags.or_else(|| Some(array?.strings()?.len()));
            assert!(length.unwrap_or(0) <= bytes.len());
            Ok::<_, String>(length)
        };
        format!("{:?}", ["error_GT", "image_name", "feature"].map(length))
    });
}
