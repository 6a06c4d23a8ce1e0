//! One call of each model: how long it takes, and whether it gives what float32 on the CPU gives.

use anyhow::Result;

use super::{Times, milliseconds, scenery, table};
use crate::config::Config;
use crate::embedding::Embedding;
use crate::models::Runtime;
use crate::picture::{Picture, Rect};
use crate::question::{TextEncoder, words};
use crate::reasoner::{Asked, Batch, Checkpoint, Open, Oracle, Scene};
use crate::vision::{Clip, Detector, TextTower};
use crate::worker::Priority;

const RUNS: usize = 15;
const TOGETHER: usize = 8;
const QUESTIONS: [&str; 2] = ["what is the man in the kitchen doing", "where is this"];

/// Gives a model's numbers for the input of that index.
type Call<'a> = Box<dyn Fn(usize) -> Result<Vec<f32>> + Sync + 'a>;
type Load = for<'a> fn(&Runtime, &Config, &'a [Picture]) -> Result<Call<'a>>;

const STAGES: [(&str, Load); 5] = [
    ("the detector, at 640×480", |runtime, config, pictures| {
        let detector = Detector::load(runtime, config)?;
        Ok(Box::new(move |index| {
            let found = detector.candidates(&pictures[index % pictures.len()], Rect::WHOLE, [640, 480])?;
            Ok(found
                .iter()
                .flat_map(|it| [it.score, it.rect.left, it.rect.top, it.rect.right, it.rect.bottom])
                .collect())
        }))
    }),
    ("CLIP, on a picture", |runtime, _, pictures| {
        let clip = Clip::load(runtime)?;
        Ok(Box::new(move |index| Ok(clip.embed(&pictures[index % pictures.len()], Rect::WHOLE)?.values().into())))
    }),
    ("CLIP, on a new phrase", |runtime, _, _| {
        let tower = parking_lot::Mutex::new(TextTower::load(runtime, Priority::Questions)?);
        Ok(Box::new(move |index| Ok(tower.lock().embed(QUESTIONS[index % 2])?.values().into())))
    }),
    ("the network, without its decoder", |runtime, config, _| {
        let network = Checkpoint::open(config.reasoner.checkpoint.as_deref())?.network(runtime)?;
        let models = parking_lot::Mutex::new((TextEncoder::load(runtime)?, network));
        Ok(Box::new(move |index| {
            let (encoder, network) = &*models.lock();
            let asked = Asked::new(&words(QUESTIONS[index % 2]), true, encoder, &network.vocabulary)?;
            let scene = scene_of(&network.vocabulary.embeddings);
            let thought = tch::no_grad(|| network.forward(&Batch::new(&[(&asked, &scene)], network), false));
            Ok(thought.logits.view(-1).try_into()?)
        }))
    }),
    ("the network, with it", |runtime, config, _| {
        let network = Checkpoint::open(config.reasoner.checkpoint.as_deref())?.network(runtime)?;
        let (scene, oracle) = (scene_of(&network.vocabulary.embeddings), Oracle::spawn(runtime, network)?);
        Ok(Box::new(move |index| {
            let guess =
                oracle.ask(Open { words: words(QUESTIONS[index % 2]), everyday: true, scene: scene.clone() })?;
            Ok(vec![guess.confidence, 1.0 - guess.confidence])
        }))
    }),
];

fn scene_of(embeddings: &[Embedding]) -> Scene {
    Scene {
        shots: embeddings.iter().take(8).map(|shot| (shot.clone(), Default::default())).collect(),
        ..Scene::default()
    }
}

/// As several cameras or askers would, so that a GPU gets a batch.
fn together(call: &Call) -> Result<Vec<Vec<f32>>> {
    std::thread::scope(|scope| {
        let callers = Vec::from_iter((0..TOGETHER).map(|index| scope.spawn(move || call(index))));
        callers.into_iter().map(|caller| caller.join().expect("a model does not panic")).collect()
    })
}

pub fn stages(runtime: &Runtime, config: &Config, picture: Option<Picture>) -> Result<()> {
    let pictures = [picture.unwrap_or_else(|| scenery::picture(1))];
    let own = format!("{} on {}", runtime.precision, runtime.device_name());
    let columns = ["one call of", &own, &format!("each of {TOGETHER} at once"), "float32 on cpu", "ratio"];
    table("Stages, in ms (median)", &columns);
    tch::set_num_threads(1);
    for (name, load) in STAGES {
        let calls = [load(runtime, config, &pictures)?, load(&runtime.exact_on_cpu(), config, &pictures)?];
        // In turns, so that a change in the machine's load falls on both alike.
        let mut times = [Vec::new(), Vec::new()];
        for index in 0..=RUNS {
            for (call, times) in calls.iter().zip(&mut times) {
                times.extend(Some(milliseconds(|| call(index).map(drop))?).filter(|_| index > 0));
            }
        }
        let [own, plain] = times.map(|times| Times::new(times).median());
        let shared = Times::of(3, || together(&calls[0]).map(drop))?.median() / TOGETHER as f64;
        println!("| {name} | {own:.1} | {shared:.1} | {plain:.1} | {:.1}× |", plain / own);
    }
    Ok(())
}

/// For each model, how far its numbers lie from those of float32 on the CPU, as a share of their size. The worst input counts.
pub fn agreement(runtime: &Runtime, config: &Config) -> Result<Vec<(&'static str, f32)>> {
    let pictures = [1, 2].map(scenery::picture);
    // A user's detector gives no fixed list of boxes to compare.
    let config = Config { detector: Default::default(), ..config.clone() };
    let compare = |(name, load): (&'static str, Load)| {
        let found = together(&load(runtime, &config, &pictures)?)?;
        let standard = load(&runtime.exact_on_cpu(), &config, &pictures)?;
        let expected = [standard(0)?, standard(1)?];
        let distance = |(found, expected): (&Vec<f32>, &Vec<f32>)| {
            let squares: f32 = found.iter().zip(expected).map(|(found, expected)| (found - expected).powi(2)).sum();
            (squares / expected.iter().map(|value| value * value).sum::<f32>()).sqrt()
        };
        // `total_cmp` on the magnitude puts a NaN above every number.
        Ok((
            name,
            found.iter().zip(expected.iter().cycle()).map(distance).map(f32::abs).max_by(f32::total_cmp).unwrap_or(0.0),
        ))
    };
    STAGES.into_iter().map(compare).collect()
}
