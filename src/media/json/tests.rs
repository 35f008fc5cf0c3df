use proptest::prelude::*;
use serde::Deserialize;

use super::*;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Click {
    frame: usize,
    #[serde(default)]
    points: Vec<[f32; 2]>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Clicks {
    clicks: Vec<Click>,
    title: Option<String>,
}

fn clicks(text: &str) -> Result<Clicks> {
    let path = Path::new("p.json");
    from_value(path, parse(path, text)?)
}

#[test]
fn other_spellings_give_the_same_values() {
    let clean = Clicks { clicks: vec![Click { frame: 3, points: vec![[1.5, 2.0]] }], title: None };
    for text in [
        r#"{"clicks": [{"frame": 3, "points": [[1.5, 2]]}], "note": "ignored"}"#,
        r#"{"clicks": [{"frame": "3", "points": [["1.5", " 2 "]]}]}"#,
        r#"{"Clicks": [{"FRAME ": 3.0, "points": [[15e-1, 2]]}]}"#,
    ] {
        assert_eq!(clicks(text).unwrap(), clean, "{text}");
    }
}

#[test]
fn mistakes_are_named_with_their_place() {
    for (text, words) in [
        (r#"{"clicks": [{"frame": 1, "pionts": []}]}"#, "did you mean `points`"),
        (r#"{"clics": []}"#, "did you mean `clicks`"),
        (r#"{"clicks": [], "titel": "a"}"#, "did you mean `title`"),
        (r#"{"clicks": [{"frame": 1.5}]}"#, "at clicks[0].frame"),
        (r#"{"clicks": [{"frame": -1}]}"#, "at clicks[0].frame"),
        (r#"{"clicks": [{"frame": 1, "points": [[1, 2, 3]]}]}"#, "at clicks[0].points[0]"),
        (r#"{"clicks": [{"frame": 1, "points": [["1,5", 2]]}]}"#, "1,5"),
        (r#"{"clicks": [{"frame": 1, "frame": 2}]}"#, "`frame` appears twice"),
        (r#"[[]]"#, "an object with the keys `clicks`"),
        ("{\n\"clicks\": [],\n}", "line 3"),
        ("{\u{201c}clicks\u{201d}: []}", "straight double quotes"),
        (r#"{"clicks": ["#, "cut short"),
        (" \n", "empty"),
        (&"[".repeat(100_000), "128 deep"),
        (&"[0,".repeat(3_000_000), "limit of 5000000 values"),
    ] {
        let message = clicks(text).unwrap_err().to_string();
        assert!(message.starts_with("p.json: ") && message.contains(words), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_quoted_number_is_the_number(frame: u32, x in -1e6f32..1e6) {
        let text = format!(r#"{{"clicks": [{{"frame": "{frame}", "points": [["{x}", {x}]]}}]}}"#);
        let click = Click { frame: frame as usize, points: vec![[x, x]] };
        prop_assert_eq!(clicks(&text).unwrap().clicks, [click]);
    }

    #[test]
    fn what_is_accepted_is_what_serde_json_reads(text in r#"[\[\]{}",:\\a1. ]{0,12}"#) {
        if let Ok(value) = parse(Path::new("p.json"), &text) {
            prop_assert_eq!(value, serde_json::from_str::<Value>(&text).unwrap());
        }
    }
}
