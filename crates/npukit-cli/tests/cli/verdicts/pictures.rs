//! Pictures as users have them.

use std::io::Cursor;

use image::{DynamicImage, GrayImage, ImageFormat, Rgb, RgbImage, Rgba, RgbaImage};
use serde_json::json;

use crate::run_inputs::pictures;
use crate::support::Sandbox;

fn save(sandbox: &Sandbox, name: &str, picture: impl Into<DynamicImage>) {
    let mut file = Cursor::new(Vec::new());
    picture.into().write_to(&mut file, ImageFormat::from_path(name).unwrap()).unwrap();
    sandbox.write(name, file.into_inner());
}

/// Whether the model sees the same in two inputs, layer by layer.
fn are_alike(sandbox: &Sandbox, first: &str, second: &str) -> bool {
    sandbox.ok(&format!("run m.npub -i {first} --trace layers --force"));
    sandbox.run(&format!("run m.npub -i {second} --reference layers")).status == 0
}

#[test]
fn bmp_webp_and_tiff_give_what_a_png_does() {
    let sandbox = Sandbox::packed();
    let (picture, _) = pictures(&sandbox).remove(0);
    for name in ["a.png", "a.bmp", "a.webp", "a.tif"] {
        save(&sandbox, name, picture.clone());
        assert!(are_alike(&sandbox, "a.png", name), "{name}");
    }
    assert_eq!(
        sandbox.json("run m.npub -i a.bmp a.webp a.tif")["outputs"][0]["shape"],
        json!([3, 4])
    );
}

#[test]
fn a_picture_that_is_cut_off_is_refused() {
    let sandbox = Sandbox::packed();
    let noise = GrayImage::from_fn(64, 64, |x, y| [(x * y * 37) as u8].into());
    for name in ["a.jpg", "a.png", "a.bmp", "a.webp", "a.tif"] {
        save(&sandbox, name, noise.clone());
        let whole = sandbox.read(name);
        sandbox.write(name, [&whole[..], b"what a camera appends"].concat());
        sandbox.ok(&format!("run m.npub -i {name}"));
        sandbox.write(name, &whole[..whole.len() * 3 / 4]);
        sandbox.fails(&format!("run m.npub -i {name}"), 1).says("run.picture");
    }
    // A thumbnail's end is not the picture's.
    let cut = sandbox.read("a.jpg");
    sandbox.write("a.jpg", [&cut[..2], &[0xFF, 0xE9, 0, 4, 0xFF, 0xD9], &cut[2..]].concat());
    sandbox.fails("run m.npub -i a.jpg", 1).says("cut off");
}

#[test]
fn transparency_is_laid_on_a_background_against_which_the_picture_shows() {
    let sandbox = Sandbox::packed();
    let (drawing, _) = pictures(&sandbox).remove(0);
    for (ink, background) in [(255, "black"), (0, "white")] {
        let on_glass = RgbaImage::from_fn(16, 16, |x, y| Rgba([ink, ink, ink, drawing[(x, y)][0]]));
        let flat = GrayImage::from_fn(16, 16, |x, y| [drawing[(x, y)][0] ^ !ink].into());
        save(&sandbox, "glass.png", on_glass);
        save(&sandbox, "flat.png", flat);
        sandbox.ok("run m.npub -i glass.png").says(&format!("laid on {background}"));
        assert!(are_alike(&sandbox, "flat.png", "glass.png"));
    }
}

#[test]
fn colour_becomes_the_grey_that_training_saw() {
    let sandbox = Sandbox::packed();
    for (colour, grey) in [([255, 0, 0], 76), ([0, 255, 0], 150), ([0, 0, 255], 29)] {
        save(&sandbox, "colour.png", RgbImage::from_pixel(16, 16, Rgb(colour)));
        for level in [grey, grey + 2] {
            sandbox.write("grey", [level; 256]);
            assert_eq!(are_alike(&sandbox, "colour.png", "grey --pixels"), level == grey);
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_long_strip_takes_little_memory() {
    let sandbox = Sandbox::packed();
    save(&sandbox, "strip.png", GrayImage::new(4_000_000, 1));
    // Resizing its height first would take all of this.
    let line = format!(
        "ulimit -d 1000000 && exec '{}' run m.npub -i strip.png",
        env!("CARGO_BIN_EXE_npukit")
    );
    let mut shell = std::process::Command::new("sh");
    crate::support::Outcome::of(shell.args(["-c", &line]).current_dir(sandbox.path("."))).exits(0);
}

#[test]
fn no_file_in_a_folder_goes_unscored_in_silence() {
    let sandbox = Sandbox::packed();
    let (picture, class) = pictures(&sandbox).remove(0);
    for name in [format!("set/{class}/a.png"), "set/loose.png".into(), "set/.hidden.png".into()] {
        save(&sandbox, &name, picture.clone());
    }
    sandbox.write(&format!("set/{class}/no_extension"), sandbox.read("set/loose.png"));
    sandbox.write("set/notes.txt", "BM is how these notes start");
    sandbox
        .ok("run m.npub -i set")
        .says("of 2 pictures; 3 files not scored")
        .says("no picture: set/notes.txt")
        .says("hidden: set/.hidden.png")
        .says("such as set/loose.png");
    assert_eq!(
        sandbox.json("run m.npub -i set")["passed_over"],
        json!(["set/notes.txt", "set/.hidden.png"])
    );

    sandbox.write("set/0/phone.HEIC", "a format that is not read");
    sandbox.fails("run m.npub -i set", 1).says("phone.HEIC").says("run.picture");
}
