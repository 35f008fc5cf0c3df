//! `cargo run --release --example reconstruct_and_ask -- clip.mp4 clicks.json scene`

use std::sync::Arc;

use lap4d::agent::{Question, ask_rules};
use lap4d::reconstruct::{Options, reconstruct};
use lap4d::{scene::Scene, tools::Toolbox, view};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [clip, clicks, folder] = arguments.as_slice() else {
        return Err("give a clip, its clicks and a folder for the scene".into());
    };
    let mut options = Options::default();
    options.segment.prompts = Some(clicks.into());
    reconstruct(clip, folder, &options)?;

    let tools = Toolbox::new(Arc::new(Scene::open(folder)?));
    println!("touching: {:?}", tools.contacts("grasper", "gallbladder", None)?.ranges);
    let question = Question::new("Where does the grasper grip the gallbladder?");
    let answer = ask_rules(&tools, &question)?;
    println!("{}: {:?}", question.text, answer.value);
    Ok(view::save_answer_picture(&tools, &question, &answer, "answer.png")?)
}
