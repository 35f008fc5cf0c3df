//! `cargo run --release --example reconstruct_and_ask -- clip.mp4 clicks.json scene`

use std::sync::Arc;

use lap4d::agent::{Question, ask_rules};
use lap4d::reconstruct::{Options, reconstruct};
use lap4d::scene::{Kind, Scene};
use lap4d::{tools::Toolbox, view};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [clip, clicks, folder] = arguments.as_slice() else {
        return Err("give a clip, its clicks and a folder for the scene".into());
    };
    let mut options = Options::default();
    options.segment.prompts = Some(clicks.into());
    reconstruct(clip, folder, &options)?;

    let tools = Toolbox::new(Arc::new(Scene::open(folder)?));
    for object in tools.scene().objects().iter().filter(|it| it.kind == Kind::Instrument) {
        println!("{} moves during {:?}", object.name, tools.moving(object.id, None)?.ranges);
    }
    let question = Question::new("When is an instrument touching the gallbladder?");
    let answer = ask_rules(&tools, &question)?;
    println!("{}: {:?}", question.text, answer.value);
    Ok(view::save_answer_picture(&tools, &question, &answer, "answer.png")?)
}
