//! The tools on sketches, whose answers are known exactly.

use serde_json::{Value, json};

use super::sketch::{Cut, OBJECTS, ONCE, sketch, story};
use super::*;
use crate::geometry::{Span, Timestep};

/// Three windows that meet in mid-grip, a stretch without geometry, and a segment at another scale.
const LONG: [Cut; 4] = [
    (Span::new(0, 8), 0, 1.0),
    (Span::new(8, 27), 0, 1.0),
    (Span::new(27, 39), 0, 1.0),
    (Span::new(60, 79), 1, 0.01),
];

fn call(toolbox: &Toolbox, name: &str, arguments: Value) -> Value {
    toolbox.call(name, arguments).unwrap().value
}

#[track_caller]
fn assert_near<const N: usize>(found: Option<[f32; N]>, expected: [f32; N], tolerance: f32) {
    let found = found.unwrap();
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance), "{found:?}");
}

#[test]
fn every_tool_gives_the_contracts_keys_with_one_entry_per_timestep() {
    let (toolbox, _folder) = sketch(&OBJECTS, &ONCE, story);
    let (pair, one) = (json!({"a": "grasper", "b": 1}), json!({"object": "Grasper"}));
    for (name, arguments, series, others) in [
        ("objects", json!({}), "", "objects units"),
        ("distance", pair.clone(), "distances", "closest_timestep units"),
        ("overlap", pair.clone(), "scores", ""),
        ("contact_point", json!({"a": 2, "b": 1, "timestep": 6}), "", "position pixel distance"),
        ("trajectory", one.clone(), "positions pixels observed", "units"),
        ("displacement", json!({"object": 1, "start": 5, "end": 9}), "", "vector direction units"),
        ("relative_motion", pair.clone(), "offsets", "units"),
        ("frame", json!({"timestep": 19, "marks": true}), "", "width"),
        ("contacts", pair.clone(), "gaps moving_together", "ranges"),
        ("tip", one.clone(), "positions pixels depths axes", ""),
        ("moving", one.clone(), "speeds", "ranges"),
        ("deformation", json!({"object": 1, "near": "grasper"}), "stretch", ""),
        ("events", pair.clone(), "", "events"),
        ("follow", json!({"pixel": [100, 60], "timestep": 0}), "positions pixels", "object"),
        ("graph", Value::Null, "", "edges"),
    ] {
        let result = call(&toolbox, name, arguments);
        for key in series.split_whitespace() {
            assert_eq!(result[key].as_array().map(Vec::len), Some(20), "{name} {key}");
            assert!(!result[key][7].is_null(), "{name} {key}");
        }
        assert!(others.split_whitespace().all(|key| !result[key].is_null()), "{name}: {result}");
    }
}

#[test]
fn a_grip_is_found_and_a_shaft_that_crosses_in_front_is_no_touch() {
    let (toolbox, _folder) = sketch(&OBJECTS, &ONCE, story);
    assert_eq!(
        toolbox.contacts("gallbladder", "grasper", None).unwrap().ranges,
        [Span::new(4, 12)]
    );
    let crossing = toolbox.contacts("hook", "gallbladder", None).unwrap();
    assert_eq!((crossing.ranges, crossing.unknown), (vec![], vec![Span::new(0, 9)]));
    assert_eq!(toolbox.contacts("grasper", "liver", None).unwrap().ranges, []);
    let part = toolbox.contacts("grasper", "gallbladder", Some(Span::new(11, 14))).unwrap();
    assert_eq!((part.ranges, part.gaps.len()), (vec![Span::new(11, 12)], 4));
    assert_near(toolbox.contact_point(2, 1, Timestep(4)).unwrap().pixel, [77.0, 59.5], 4.0);
    assert_near(toolbox.tip("hook", None).unwrap().pixels[12], [36.0, 74.5], 2.0);
}

#[test]
fn moving_together_is_given_for_any_pair_and_where_windows_meet() {
    let (toolbox, _folder) = sketch(&OBJECTS, &LONG, story);
    let together = |a: &str, b: &str| toolbox.contacts(a, b, None).unwrap().moving_together;
    let tissues = together("gallbladder", "liver");
    assert_eq!([tissues[1], tissues[7].map(f32::round)], [Some(0.0), Some(-1.0)]);
    assert!(together("grasper", "hook")[13].is_some_and(|it| it < -0.5));
    let held = together("grasper", "gallbladder");
    assert!(held[5..12].iter().chain(&held[25..32]).all(Option::is_some), "{held:?}");
}

#[test]
fn what_is_absent_or_hidden_gets_no_number() {
    // The liver comes in front of everything at timesteps 7 and 8.
    let covered = |object, t| match (object, t) {
        (0, 7 | 8) => Some([0.0, 0.0, 160.0, 120.0, 0.2]),
        _ => story(object, t),
    };
    let (toolbox, _folder) = sketch(&OBJECTS, &ONCE, covered);
    let objects = toolbox.objects(None).unwrap().objects;
    assert_eq!(
        (&objects[3].present, &objects[1].hidden),
        (&vec![Span::new(10, 19)], &vec![Span::new(7, 8)])
    );
    let path = toolbox.trajectory("gallbladder", None).unwrap();
    assert!(path.positions[7].is_some() && path.observed[7] == 0.0);
    assert_eq!(toolbox.trajectory("hook", None).unwrap().positions[9], None);
    assert_eq!(toolbox.distance(1, 2, None).unwrap().distances[7], None);
    assert_eq!(toolbox.overlap(1, 3, None).unwrap().scores[3], None);
    let point = toolbox.contact_point("gallbladder", "hook", Timestep(3)).unwrap();
    assert!(point.pixel.is_none() && point.note.unwrap().contains("hook is hidden or absent"));
    let moved = toolbox.displacement("hook", Timestep(2), Timestep(15), None).unwrap();
    assert!(moved.direction.is_none() && moved.note.unwrap().contains("from timestep 10 to 15"));
    assert_eq!(toolbox.contacts(2, 1, None).unwrap().unknown, [Span::new(7, 8)]);
    assert_eq!(toolbox.events(2, 1, None).unwrap().events[0].timesteps, Span::new(4, 12));
}

#[test]
fn motion_is_chained_across_windows_and_ends_at_a_cut() {
    let (toolbox, _folder) = sketch(&OBJECTS, &LONG, story);
    let lift = [0.0, -18.0 / 160.0, 0.0];
    for (object, near) in [
        (1, None),
        (2, None),
        (1, Some(Near::Pixel([100.0, 60.0]))),
        (1, Some(Near::Object(2.into()))),
    ] {
        let moved = toolbox.displacement(object, Timestep(5), Timestep(11), near).unwrap();
        assert_near(moved.vector, lift, 0.003);
        assert_eq!(moved.direction, Some([0, -1, 0]));
    }
    assert_eq!(
        toolbox.displacement(0, Timestep(0), Timestep(30), None).unwrap().direction,
        Some([0; 3])
    );
    let across = toolbox.displacement(1, Timestep(30), Timestep(70), None).unwrap();
    assert!(across.vector.is_none() && across.note.unwrap().contains("cut"));

    let followed = toolbox.follow([100.0, 60.0], Timestep(20), None).unwrap();
    assert_eq!(followed.object.as_deref(), Some("gallbladder"));
    for (timestep, y) in [(0, 60.0), (11, 42.0), (20, 60.0), (31, 42.0)] {
        assert_near(followed.pixels[timestep], [100.0, y], 0.01);
    }
    assert_eq!(followed.pixels[60], None);

    let moving = toolbox.moving("gallbladder", Some(Span::new(0, 59))).unwrap();
    assert_eq!(moving.ranges, [Span::new(5, 15), Span::new(25, 35)]);
    assert_eq!(moving.unknown, [Span::new(40, 59)]);
    assert_eq!(toolbox.moving("liver", None).unwrap().ranges, []);
}

#[test]
fn segments_keep_their_own_scale() {
    let (toolbox, _folder) = sketch(&OBJECTS, &LONG, story);
    let found = toolbox.events("grasper", "gallbladder", None).unwrap();
    assert_eq!(found.scope.segments, [Span::new(0, 39), Span::new(60, 79)]);
    let grips: Vec<Span> = found.events.iter().map(|event| event.timesteps).collect();
    assert_eq!(grips, [Span::new(4, 12), Span::new(24, 32), Span::new(64, 72)]);
    for (event, scale) in found.events.iter().zip([1.0, 1.0, 0.01]) {
        assert_near(event.excursion.map(|length| [length / scale]), [18.0 / 160.0], 0.002);
        assert_eq!(event.direction, Some([0, -1, 0]));
    }
    assert_eq!((found.events[0].start, found.events[0].end), (0.64, 1.92));
    // Timesteps 60 to 62 have the smallest numbers, but only because of their scale.
    let distances = toolbox.distance(2, 1, Some(Span::new(20, 62))).unwrap();
    assert!(Span::new(24, 32).contains(distances.closest_timestep.unwrap()));
    let graph = toolbox.graph(Some(Span::new(20, 62))).unwrap();
    let edge = graph.edges.iter().find(|edge| (edge.a, edge.b) == (1, 2)).unwrap();
    assert_eq!((graph.edges.len(), &edge.distances), (6, &distances.distances));
    let (then, before) = (graph.at(Timestep(24)), graph.at(Timestep(19)));
    let joining = then.find_edge(2.into(), 1.into()).unwrap();
    assert_eq!(Some(then[joining]), distances.distances[4]);
    assert_eq!((before.node_count(), before.edge_count()), (4, 0));
    let brief = toolbox.call_for_model("distance", json!({"a": 1, "b": 2})).unwrap().value;
    assert_eq!(brief["distances"]["unknown_timesteps"], 20);
}

#[test]
fn stretch_is_a_ratio_that_carries_over_windows() {
    // Farther away at the same size in the picture is larger.
    let grows = |_, t| Some([40.0, 30.0, 80.0, 60.0, 1.0 + 0.01 * t as f32]);
    let (toolbox, _folder) = sketch(&["liver"], &LONG, grows);
    let stretch = toolbox.deformation("liver", None, None).unwrap().stretch;
    for timestep in [0, 8, 20, 39] {
        assert_near(stretch[timestep].map(|ratio| [ratio]), [1.0 + 0.01 * timestep as f32], 1e-3);
    }
    assert_eq!(stretch[60], None);
}

#[test]
fn wrong_arguments_are_bad_input_that_says_what_is_right() {
    let (toolbox, _folder) = sketch(&OBJECTS, &LONG, story);
    for (name, arguments, words) in [
        ("teleport", json!({}), "objects, distance"),
        ("tip", json!({"object": "liver"}), "no tip"),
        ("events", json!({"a": "liver", "b": "gallbladder"}), "is an instrument"),
        ("distance", json!({"a": 1, "b": "Gallbladder"}), "two different objects"),
        ("moving", json!({"object": 1, "range": [0, 80]}), "0 to 79"),
        ("moving", json!({"object": 1, "range": [9, 3]}), "earlier"),
        ("displacement", json!({"object": 1, "start": 5, "end": 5}), "not after"),
        ("follow", json!({"pixel": [160, 0], "timestep": 0}), "0 to 159"),
        ("frame", json!({"timestep": 50}), "no picture"),
        ("contact_point", json!({"a": 1, "b": 2, "timestep": u64::MAX}), "0 to 79"),
    ] {
        let error = toolbox.call(name, arguments).unwrap_err();
        assert!(error.exit_code() == 2 && error.to_string().contains(words), "{name}: {error}");
    }
}

#[test]
fn a_single_moment_and_a_stretch_without_geometry_break_no_tool() {
    let cuts = [(Span::new(0, 0), 0, 1.0), (Span::new(4, 4), 1, 1.0), (Span::new(5, 6), 2, 1.0)];
    let (toolbox, _folder) = sketch(&OBJECTS, &cuts, story);
    let all =
        json!({"a": 2, "b": 1, "object": 2, "pixel": [70, 60], "near": 1, "start": 0, "end": 5});
    for spec in specs().iter().filter(|spec| !spec.gives_picture) {
        for range in [[0, 0], [1, 3], [2, 2], [0, 6]] {
            let mut arguments = all.as_object().unwrap().clone();
            arguments
                .extend([("range".into(), json!(range)), ("timestep".into(), json!(range[0]))]);
            arguments.extend((spec.name == "tip_distance").then(|| ("b".into(), json!(3))));
            arguments.retain(|key, _| spec.schema["properties"].get(key).is_some());
            assert!(call(&toolbox, spec.name, arguments.into()).is_object());
        }
    }
    assert_eq!(toolbox.contacts(2, 1, None).unwrap().unknown, [Span::new(1, 3)]);
}

#[test]
fn motion_is_told_by_direction_axis_and_share_and_tips_by_their_distance() {
    let (toolbox, _folder) = sketch(&OBJECTS, &ONCE, story);
    let ranges = |object, direction| {
        call(&toolbox, "moving", json!({"object": object, "direction": direction}))["ranges"].take()
    };
    assert_eq!(
        [
            ranges("gallbladder", [0, -1, 0]),
            ranges("gallbladder", [1, 0, 0]),
            ranges("camera", [0; 3])
        ],
        [json!([[5, 11]]), json!([]), json!([])]
    );
    let lift = toolbox.displacement("gallbladder", Timestep(5), Timestep(11), None).unwrap();
    assert_near(lift.shares, [0.0, 1.0, 0.0], 0.01);
    assert_near(lift.confidence, [0.5, 1.0, 0.5], 0.05);
    assert_eq!(
        toolbox.events("grasper", "tissue", None).unwrap().events,
        toolbox.events("grasper", "gallbladder", None).unwrap().events
    );
    let apart = toolbox.tip_distance("grasper".into(), "hook".into(), None).unwrap().distances;
    assert_near(apart[11].map(|it| [it]), [(79.5f32 - 35.5).hypot(33.0) / 160.0], 0.03);
    assert_eq!(apart[9], None);
}

#[test]
fn a_zoom_rings_its_pixel_in_the_middle_and_a_sheet_has_each_timestep() {
    let (toolbox, _folder) = sketch(&OBJECTS, &ONCE, story);
    let image = |name, arguments| toolbox.call(name, arguments).map(|it| it.image.unwrap());
    let zoomed = image("frame", json!({"timestep": 6, "pixel": [100, 60], "zoom": 4})).unwrap();
    assert!(zoomed[(81, 61)][1] > 150 && zoomed[(60, 61)][1] == 0);
    let sheet =
        image("sheet", json!({"timesteps": [0, 5, 9], "pixels": [[10, 10], [20, 20], [30, 30]]}))
            .unwrap();
    assert_eq!(
        (sheet.dimensions(), sheet[(164 + 28, 20)].0, sheet[(38, 124 + 30)].0),
        ((324, 244), [0, 255, 120], [0, 255, 120])
    );
    for arguments in [
        json!({"timesteps": []}),
        json!({"timesteps": [0], "zoom": 99}),
        json!({"timesteps": [0, 1], "pixels": [[1, 1]]}),
    ] {
        assert_eq!(image("sheet", arguments).unwrap_err().exit_code(), 2);
    }
}
