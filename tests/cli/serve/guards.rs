use std::fs;

use serde_json::{Value, json};

use super::{Served, with_phantom};
use crate::support::refused;

const SMALL: [&str; 2] = ["--size", "128x96"];

fn click() -> Value {
    json!({"edit": "click", "object": null, "frame": 0, "point": [60, 40], "exclude": false})
}

#[test]
fn only_the_page_itself_is_answered() {
    let folder = with_phantom(&SMALL);
    let [served, other] = [(); 2].map(|()| Served::start(folder.path(), "serve videos"));
    let (host, token) = (served.host(), served.token());
    assert!(host.starts_with("127.0.0.1:") && token.len() == 32 && token != other.token());
    let status = |path: &str, headers: &str| served.raw(&format!("GET {path}"), headers, "").0;

    let own = format!("Host: {host}\r\n");
    for path in [
        "/",
        "/api/list",
        "//api/list",
        &format!("/{}/", other.token()),
        &format!("/{}/", &token[1..]),
    ] {
        assert_eq!(status(path, &own), 403, "{path}");
    }
    let list = format!("/{token}/api/list");
    for (headers, expected) in [
        (own.clone(), 200),
        ("Host: localhost:9000\r\nOrigin: http://localhost:9000\r\n".into(), 200),
        (String::new(), 403),
        ("Host: site.invalid\r\n".into(), 403),
        ("Host: localhost.site.invalid\r\n".into(), 403),
        (format!("{own}Origin: http://site.invalid\r\n"), 403),
        (format!("{own}Origin: http://{}\r\n", other.host()), 403),
        (format!("{own}Origin: null\r\n"), 403),
    ] {
        assert_eq!(status(&list, &headers), expected, "{headers}");
    }
    let (_, head, _) = served.raw(&format!("GET /{token}/"), &own, "");
    assert!(
        head.contains("default-src 'none'")
            && !head.contains("unsafe")
            && head.contains("no-store"),
        "{head}"
    );

    let mut large = click();
    large["object"] = "x".repeat(20_000).into();
    assert!(served.call("edit?clip=a.mp4", Some(large)).unwrap_err().contains("length limit"));
    assert!(!folder.path().join("videos/a.prompts.json").exists());
    refused(folder.path(), &["serve", "--no-open", "--port", &host[10..]], &["--port"]);
    refused(folder.path(), &["serve", "--no-open", "missing"], &["missing", "no such"]);
}

#[cfg(unix)]
#[test]
fn nothing_outside_the_folder_is_listed_read_or_written() {
    let folder = with_phantom(&SMALL);
    let at = |name: &str| folder.path().join(name);
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(at(target), at(name)).unwrap();
    for name in ["outside.mp4", "videos/b.mp4", "videos/c.mp4"] {
        fs::copy(at("videos/a.mp4"), at(name)).unwrap();
    }
    fs::create_dir(at("videos/mixed")).unwrap();
    let frame = fs::read_dir(at("phantom/frames")).unwrap().next().unwrap().unwrap().path();
    fs::copy(&frame, at("videos/mixed/0.png")).unwrap();
    link(frame.to_str().unwrap(), "videos/mixed/1.png");
    link("outside.mp4", "videos/linked.mp4");
    link("phantom/frames", "videos/frames-elsewhere");
    link("videos/a.mp4", "videos/inside.mp4");
    link("phantom/prompts.json", "videos/b.prompts.json");

    let served = Served::start(folder.path(), "serve videos");
    let listed = served.get("list")["clips"].to_string();
    assert!(
        listed.contains("a.mp4") && !listed.contains("linked") && !listed.contains("elsewhere"),
        "{listed}"
    );
    for name in
        ["../outside.mp4", at("outside.mp4").to_str().unwrap(), "linked.mp4", "frames-elsewhere"]
    {
        assert!(
            served
                .call(&format!("picture?clip={name}"), None)
                .unwrap_err()
                .contains("no such video"),
            "{name}"
        );
    }
    for route in ["picture?clip=mixed&frame=1", "state?clip=b.mp4"] {
        assert!(served.call(route, None).unwrap_err().contains("leads out"), "{route}");
    }
    served.get("state?clip=a.mp4");
    link("phantom/prompts.json", "videos/a.prompts.json");
    assert!(served.call("state?clip=a.mp4", None).unwrap_err().contains("leads out"));
    served.get("state?clip=c.mp4");
    link("phantom", "videos/c.mp4.lap4d");
    assert!(
        served.call("stretch?clip=c.mp4", Some(json!([0, 5]))).unwrap_err().contains("leads out")
    );
    assert!(!at("phantom/stretch.json").exists());
    let start = format!("GET /{}/..%2F..%2FCargo.toml", served.token());
    assert_eq!(served.raw(&start, "Host: localhost\r\n", "").0, 404);

    // A video that is named may be a link, and its neighbours stay closed.
    let single = Served::start(folder.path(), "serve videos/linked.mp4");
    single.post("edit?clip=linked.mp4", click());
    assert!(
        at("videos/linked.prompts.json").exists()
            && single.call("picture?clip=a.mp4", None).is_err()
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_browser_is_started_with_an_address_that_works_once() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let (opener, noted) = (folder.path().join("xdg-open"), folder.path().join("opened"));
    fs::write(&opener, "#!/bin/sh\necho \"$1\" >opened\n").unwrap();
    fs::set_permissions(&opener, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = crate::support::command(folder.path(), &["serve"]);
    command.env("PATH", folder.path());
    let served = Served::of(command);
    let opened = (0..600).find_map(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        fs::read_to_string(&noted).ok().filter(|it| it.ends_with('\n'))
    });
    let start = format!("GET /{}/", opened.unwrap().split('/').nth(3).unwrap());
    let [first, second] = [(); 2].map(|()| served.raw(&start, "Host: localhost\r\n", ""));
    assert!(!start.contains(served.token()) && first.1.contains(served.token()) && second.0 == 403);
}
