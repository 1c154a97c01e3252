//! The numbered rows' ratios as an SVG bar chart.

use super::outcome::{Outcome, Ratio};
use crate::case::{Case, Target};

const WIDTH: f64 = 900.0;
const MARGIN: f64 = 16.0;
const PLOT_LEFT: f64 = 410.0;
const PLOT_RIGHT: f64 = 730.0;
const PLOT_TOP: f64 = 84.0;
const LINE_HEIGHT: f64 = 22.0;

const INK: &str = "#1f2328";
const GRID: &str = "#d8dee4";
/// Blue and orange stay apart for colour-blind readers.
const MET: &str = "#2f7ed8";
const SHORT: &str = "#e8871e";
/// For a case that ran without one of its references.
const UNJUDGED: &str = "#8c959f";

struct Bar<'a> {
    case: &'a Case,
    ratio: Ratio,
    target: f64,
    is_met: Option<bool>,
}

impl<'a> Bar<'a> {
    fn of(outcome: &'a Outcome) -> Option<Self> {
        let case = &outcome.case;
        let target = match case.target {
            Target::Ratio(least) => least,
            Target::Level => 1.0,
            Target::None | Target::AtMost(_) => return None,
        };
        // A log axis has no place for zero or infinity.
        let ratio = outcome.ratio().filter(|it| it.median.is_finite() && it.median > 0.0)?;
        let is_met = outcome.meets_target();
        case.is_numbered().then_some(Self { case, ratio, target, is_met })
    }

    fn draw(&self, axis: &Axis, top: f64) -> String {
        let Self { case, ratio, .. } = self;
        let middle = top + LINE_HEIGHT / 2.0;
        let (level, end) = (axis.x(1.0), axis.x(ratio.median));
        let colour = self.is_met.map_or(UNJUDGED, |is_met| if is_met { MET } else { SHORT });
        let figure = format!("{:.2}x {}", ratio.median, ratio.against.name());
        [
            text(MARGIN + 14.0, middle, "end", case.row),
            text(MARGIN + 24.0, middle, "start", case.title),
            rectangle(level.min(end), middle - 6.0, (end - level).abs(), 12.0, colour),
            rectangle(axis.x(self.target) - 1.5, middle - 8.0, 3.0, 16.0, INK),
            text(PLOT_RIGHT + MARGIN, middle, "start", &figure),
        ]
        .concat()
    }
}

/// A log scale between two powers of two.
struct Axis {
    lowest: i32,
    highest: i32,
}

impl Axis {
    fn spanning(bars: &[Bar]) -> Self {
        let powers = bars.iter().flat_map(|bar| [bar.ratio.median.log2(), bar.target.log2()]);
        Self {
            lowest: powers.clone().fold(-1.0, f64::min).floor() as i32,
            highest: powers.fold(1.0, f64::max).ceil() as i32,
        }
    }

    fn x(&self, ratio: f64) -> f64 {
        let share = (ratio.log2() - f64::from(self.lowest)) / f64::from(self.highest - self.lowest);
        PLOT_LEFT + share * (PLOT_RIGHT - PLOT_LEFT)
    }

    fn draw(&self, height: f64) -> String {
        let gridline = |power| {
            let ratio = 2_f64.powi(power);
            let (x, colour) = (self.x(ratio), if power == 0 { INK } else { GRID });
            rectangle(x - 0.5, PLOT_TOP, 1.0, height, colour)
                + &text(x, PLOT_TOP - 10.0, "middle", &format!("{ratio}x"))
        };
        (self.lowest..=self.highest).map(gridline).collect()
    }
}

pub(super) fn render(outcomes: &[Outcome]) -> String {
    let bars: Vec<_> = outcomes.iter().filter_map(Bar::of).collect();
    let axis = Axis::spanning(&bars);
    let plot_height = bars.len() as f64 * LINE_HEIGHT;
    let height = PLOT_TOP + plot_height + MARGIN;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' \
         viewBox='0 0 {WIDTH} {height}' font-family='Helvetica, Arial, sans-serif' \
         font-size='12'>\n"
    );
    // Its own background keeps it readable on a dark page.
    svg += &rectangle(0.0, 0.0, WIDTH, height, "#ffffff");
    svg += &text(
        MARGIN,
        22.0,
        "start",
        "uvtask against each case's reference. Above 1x, uvtask is better.",
    );
    svg += &text(MARGIN, 42.0, "start", "A tick marks the target. Orange bars fall short of it.");
    svg += &axis.draw(plot_height);
    for (index, bar) in bars.iter().enumerate() {
        svg += &bar.draw(&axis, PLOT_TOP + index as f64 * LINE_HEIGHT);
    }
    svg + "</svg>\n"
}

fn rectangle(x: f64, y: f64, width: f64, height: f64, fill: &str) -> String {
    format!("<rect x='{x:.1}' y='{y}' width='{width:.1}' height='{height}' fill='{fill}'/>\n")
}

fn text(x: f64, middle: f64, anchor: &str, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;").replace('`', "");
    let baseline = middle + 4.0;
    format!(
        "<text x='{x:.1}' y='{baseline}' text-anchor='{anchor}' fill='{INK}'>{content}</text>\n"
    )
}
