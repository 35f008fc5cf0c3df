//! `lap4d tool`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::RgbImage;
use serde_json::Value;

use super::console;
use crate::compute::BackendChoice;
use crate::media::{atomic, images};
use crate::scene::Scene;
use crate::tools::{Toolbox, signature, specs};
use crate::{Error, Result};

/// Call one tool on a scene and print its JSON
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A folder written by `lap4d reconstruct`
    #[arg(required_unless_present_any = ["list", "schemas"])]
    scene: Option<PathBuf>,
    /// The tool; --list names them
    #[arg(required_unless_present_any = ["list", "schemas"])]
    name: Option<String>,
    /// Its arguments, as a JSON object
    json: Option<String>,
    /// Where `frame` writes its PNG [default: a new temporary file]
    #[arg(short, long, value_name = "PNG")]
    output: Option<PathBuf>,
    /// Where pair distances run; auto is the CPU, which is done before a GPU has started
    #[arg(long, value_enum, default_value = "auto")]
    backend: BackendChoice,
    /// Print the result as a model gets it: rounded, with long series summarised
    #[arg(long)]
    brief: bool,
    /// List the tools with their arguments
    #[arg(long, exclusive = true)]
    list: bool,
    /// Print every tool's description and JSON schema
    #[arg(long, exclusive = true)]
    schemas: bool,
}

const EXAMPLES: &str = r#"Examples:
  lap4d tool --list
  lap4d tool scene objects
  lap4d tool scene contacts '{"a": "grasper", "b": "gallbladder"}'
  lap4d tool scene frame '{"timestep": 4, "marks": true}' -o frame.png"#;

pub(crate) fn run(args: Args) -> Result<()> {
    let (Some(scene), Some(name)) = (&args.scene, &args.name) else {
        return if args.list { list() } else { console::print_json(&specs()) };
    };
    let arguments =
        serde_json::from_str(args.json.as_deref().unwrap_or("{}")).map_err(|error| {
            let remedy = r#"Put them in single quotes, as in '{"object": "liver"}'"#;
            Error::bad_input(name, format!("the arguments are not JSON ({error})"), remedy)
        })?;
    if args.output.is_some()
        && !specs().iter().any(|it| it.gives_picture && name.eq_ignore_ascii_case(it.name))
    {
        let remedy = "Redirect stdout to save this tool's JSON";
        return Err(Error::bad_input("--output", "only `frame` and `sheet` write a file", remedy));
    }
    let toolbox = Toolbox::new(Arc::new(Scene::open(scene)?)).with_backend(args.backend);
    let call = if args.brief { Toolbox::call_for_model } else { Toolbox::call };
    let mut output = call(&toolbox, name, arguments)?;
    if let Some(image) = &output.image {
        output.value["path"] = save(image, args.output.as_deref())?.to_string_lossy().into();
    }
    console::print(by_lines(&output.value))
}

fn list() -> Result<()> {
    specs().iter().try_for_each(|spec| {
        console::print(format!("{}\n    {}", signature(spec.name, &spec.schema), spec.description))
    })
}

fn save(image: &RgbImage, path: Option<&Path>) -> Result<PathBuf> {
    let path = match path {
        Some(path) if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("png")) => {
            path.to_owned()
        }
        Some(path) => {
            return Err(Error::bad_file(path, "a frame is a PNG", "End the name in .png"));
        }
        None => {
            let failed = |error: std::io::Error| Error::writing(&std::env::temp_dir(), error);
            let file = tempfile::Builder::new().prefix("lap4d-frame-").suffix(".png").tempfile();
            let path = file.map_err(failed)?.keep().map_err(|refused| failed(refused.error))?.1;
            return atomic::replace(&path, &images::encode_png(image)?).map(|()| path);
        }
    };
    atomic::write(&path, &images::encode_png(image)?)?;
    Ok(path)
}

/// One key to a line, and one record to a line in a list of them. Fully indented JSON would give
/// each coordinate its own.
fn by_lines(result: &Value) -> String {
    let field = |(key, value): (&String, &Value)| match value.as_array() {
        Some(records) if records.first().is_some_and(Value::is_object) => {
            let records: Vec<String> =
                records.iter().map(|record| format!("    {record}")).collect();
            format!("  \"{key}\": [\n{}\n  ]", records.join(",\n"))
        }
        _ => format!("  \"{key}\": {value}"),
    };
    let fields: Vec<String> = result.as_object().into_iter().flatten().map(field).collect();
    format!("{{\n{}\n}}", fields.join(",\n"))
}
