//! `lap4d learn`, with the real networks on the phantom.

use std::fs;
use std::path::Path;

use image::GrayImage;
use tempfile::TempDir;

use super::{fails, mask, overlap};
use crate::support::{command, read_json, run, words};

fn files(folder: &Path) -> Vec<std::path::PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|it| it == "png"));
    files.sort();
    files
}

/// Three operations of two pictures each, with CholecSeg8k's values.
fn labelled() -> TempDir {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    for seed in 0..3 {
        run(here, &words(&format!("phantom -o p{seed} --seed {seed} --frames 16")));
        for (from, to) in [("frames", "images"), ("masks", "masks")] {
            fs::create_dir_all(here.join(to)).unwrap();
            for frame in [3, 15] {
                let file = &files(&here.join(format!("p{seed}/{from}")))[frame];
                fs::copy(file, here.join(format!("{to}/case{seed}_{frame}.png"))).unwrap();
            }
        }
    }
    folder
}

#[test]
fn a_learnt_model_names_the_objects_of_an_operation_that_it_has_not_seen() {
    let folder = labelled();
    let here = folder.path();
    let said = run(here, &words("learn images --masks masks --hold-out case2 -o organs"));
    assert!(said.contains("4 pictures, scored on 2 others (operations case2)"), "{said}");
    let scores = read_json(&here.join("organs/held-out.json"));
    for class in ["Gallbladder", "Liver", "any instrument"] {
        assert!(scores["classes"][class]["iou"].as_f64().unwrap() > 0.7, "{scores}");
    }
    assert!(image::open(here.join("organs/worst.jpg")).is_ok());

    run(here, &words("phantom -o new --seed 9 --frames 16"));
    run(here, &words("segment new/frames --end 0.17 --segmenter organs -o found"));
    let truth = image::open(&files(&here.join("new/masks"))[4]).unwrap().into_luma8();
    let classes = read_json(&here.join("found/classes.json"));
    for (class, code) in [("Gallbladder", 22), ("Grasper", 31)] {
        let value = classes.as_object().unwrap().iter().find(|it| it.1 == class).unwrap().0;
        let iou = overlap(&mask(&here.join("found"), 4), value.parse().unwrap(), |x, y| {
            truth[(x, y)][0] == code
        });
        assert!(iou > 0.7, "{class}: {iou}");
    }
    let said = run(here, &words("segment images/case0_3.png --stills --finder organs -o x"));
    assert!(said.contains("instrument 1"), "{said}");

    fs::write(here.join("organs/head.bin"), [0; 40]).unwrap();
    fails(
        &mut command(here, &words("segment new/frames --segmenter organs -o y")),
        2,
        &["organs", "damaged"],
    );
}

#[test]
fn labels_that_cannot_teach_are_refused_before_any_work() {
    let folder = labelled();
    let here = folder.path();
    let refused = |flags: &str, expected: &[&str]| {
        fails(
            &mut command(here, &words(&format!("learn images --masks masks {flags}"))),
            2,
            expected,
        );
        assert!(!here.join("model").exists());
    };
    refused("-o images", &["images", "own inputs"]);
    refused("-o .", &["new or empty folder"]);
    let classes = r#"{"12": "Fat", "21": "Liver", "22": "Gallbladder", "31": "Grasper", "32": "Hook", "7": "Spleen"}"#;
    fs::write(here.join("c.json"), classes).unwrap();
    refused("--classes c.json -o model", &["empty class", "Spleen"]);
    GrayImage::new(20, 20).save(here.join("masks/case0_3.png")).unwrap();
    refused("-o model", &["case0_3.png", "20x20"]);
    fs::rename(here.join("masks/case0_3.png"), here.join("masks/case7_3.png")).unwrap();
    refused("-o model", &["case7_3.png", "no picture"]);
    for name in ["case7_3", "case0_15"] {
        fs::remove_file(here.join(format!("masks/{name}.png"))).unwrap();
    }
    refused("-o model", &["too few pictures", "4"]);
}
