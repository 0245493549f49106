//! Lines and stacked bars on two axes, in the look that all plots share.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use qmal_core::{Error, Result};

/// Okabe and Ito's colours, which the colour-blind can tell apart.
pub(super) const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(90, 90, 90),
];
pub(super) const WIDE: (u32, u32) = (960, 340);
pub(super) const HALF: (u32, u32) = (470, 320);
const FONT: (&str, u32) = ("sans-serif", 15);
/// Without a font to measure, a letter is taken to be this wide.
const LETTER_WIDTH: i32 = 7;
const LEGEND_LINE: i32 = 20;

pub(super) type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type Drawn = std::result::Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// The SVG text of what `draw` puts on a canvas of this size.
pub(super) fn svg(size: (u32, u32), draw: impl FnOnce(&Canvas<'_>) -> Drawn) -> Result<String> {
    let mut text = String::new();
    {
        let canvas = SVGBackend::with_string(&mut text, size).into_drawing_area();
        let drawn = canvas.fill(&WHITE).and_then(|()| draw(&canvas));
        drawn.and_then(|()| canvas.present()).map_err(Error::other)?;
    }
    Ok(text)
}

pub(super) fn write(canvas: &Canvas<'_>, text: &str, left_middle: (i32, i32)) -> Drawn {
    let style = TextStyle::from(FONT).pos(Pos::new(HPos::Left, VPos::Center));
    canvas.draw_text(text, &style, left_middle)
}

pub(super) struct Chart {
    pub(super) size: (u32, u32),
    pub(super) x: Axis,
    pub(super) y: Axis,
    pub(super) series: Vec<Series>,
}

pub(super) struct Axis {
    pub(super) title: &'static str,
    pub(super) range: Range<f64>,
    pub(super) ticks: Ticks,
}

pub(super) enum Ticks {
    Numbers,
    Percent,
    /// The values are the logarithms of shares, which are shown in percent.
    PowersOfTen,
    /// A name for each whole number from 0.
    Names(Vec<String>),
}

pub(super) struct Series {
    /// Without one, the legend leaves it out.
    pub(super) name: String,
    pub(super) colour: RGBColor,
    pub(super) mark: Mark,
    /// A line breaks at a point that is not finite.
    pub(super) points: Vec<(f64, f64)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    Line,
    /// A line with a dot on each point, so that a point between two gaps shows.
    Dotted,
    Dashed,
    /// Bars from 0, in front of those of earlier series.
    Bars,
}

/// Past this, the length of an axis would overflow.
fn is_drawable(value: f64) -> bool {
    value.abs() < 1e300
}

impl Axis {
    /// From 0 to a little above the largest of `values`.
    pub(super) fn up_to(
        title: &'static str,
        values: impl Iterator<Item = f64>,
        ticks: Ticks,
    ) -> Self {
        let finite = values.filter(|&value| is_drawable(value));
        let (low, high) =
            finite.fold((0.0, 0.0), |(low, high), value| (value.min(low), value.max(high)));
        let top = if high - low > 1e-12 { high + 0.05 * (high - low) } else { 1.0 };
        Self { title, range: low..top, ticks }
    }

    pub(super) fn share(title: &'static str) -> Self {
        Self { title, range: 0.0..1.0, ticks: Ticks::Percent }
    }

    fn label(&self, value: f64) -> String {
        let short = |value: f64| qmal_core::Value::Number(value).to_string();
        match &self.ticks {
            Ticks::Numbers => short(value),
            Ticks::Percent => short(100.0 * value) + "%",
            Ticks::PowersOfTen if (value - value.round()).abs() < 1e-6 => {
                short(100.0 * 10_f64.powf(value)) + "%"
            }
            Ticks::Names(names) if value >= 0.0 && (value - value.round()).abs() < 1e-6 => {
                names.get(value.round() as usize).cloned().unwrap_or_default()
            }
            Ticks::Names(_) | Ticks::PowersOfTen => String::new(),
        }
    }
}

impl Chart {
    pub(super) fn to_svg(&self) -> Result<String> {
        svg(self.size, |canvas| {
            let mut chart = ChartBuilder::on(canvas)
                .margin_top(self.legend(canvas)?)
                .margin_left(4)
                .margin_right(30)
                .x_label_area_size(44)
                .y_label_area_size(64)
                .build_cartesian_2d(self.x.range.clone(), self.y.range.clone())?;
            (chart.configure_mesh())
                .x_labels(self.size.0 as usize / 100 + 2)
                .y_labels(6)
                .max_light_lines(0)
                .bold_line_style(BLACK.mix(0.08))
                .axis_style(BLACK.mix(0.4))
                .label_style(FONT)
                .x_label_formatter(&|&value| self.x.label(value))
                .y_label_formatter(&|&value| self.y.label(value))
                .x_desc(self.x.title)
                .y_desc(self.y.title)
                .draw()?;
            // The first series lies on top, except among bars.
            let (bars, lines): (Vec<_>, Vec<_>) =
                self.series.iter().partition(|series| series.mark == Mark::Bars);
            for Series { colour, mark, points, .. } in
                bars.into_iter().chain(lines.into_iter().rev())
            {
                for part in points.split(|point| !is_drawable(point.1)) {
                    let (part, pen) = (part.iter().copied(), colour.stroke_width(2));
                    let bar =
                        |(x, y)| Rectangle::new([(x - 0.4, 0.0), (x + 0.4, y)], colour.filled());
                    match mark {
                        Mark::Line => chart.draw_series(LineSeries::new(part, pen)),
                        Mark::Dotted => {
                            let size = if points.len() > 12 { 2 } else { 4 };
                            chart.draw_series(LineSeries::new(part, pen.filled()).point_size(size))
                        }
                        Mark::Dashed => chart.draw_series(DashedLineSeries::new(part, 7, 5, pen)),
                        Mark::Bars => chart.draw_series(part.map(bar)),
                    }?;
                }
            }
            Ok(())
        })
    }

    /// Draws the names along the top, and returns the height that they take.
    fn legend(
        &self,
        canvas: &Canvas<'_>,
    ) -> std::result::Result<i32, DrawingAreaErrorKind<std::io::Error>> {
        let (left, mut x, mut y) = (64, 64, LEGEND_LINE / 2);
        for Series { name, colour, mark, .. } in
            self.series.iter().filter(|each| !each.name.is_empty())
        {
            let width = 44 + LETTER_WIDTH * name.chars().count() as i32;
            if x > left && x + width > self.size.0 as i32 {
                (x, y) = (left, y + LEGEND_LINE);
            }
            let (spans, half): (&[_], _) = match mark {
                Mark::Dashed => (&[(0, 8), (13, 21)], 1),
                Mark::Bars => (&[(8, 21)], 6),
                Mark::Line | Mark::Dotted => (&[(0, 21)], 1),
            };
            for (from, to) in spans {
                canvas.draw(&Rectangle::new(
                    [(x + from, y - half), (x + to, y + half)],
                    colour.filled(),
                ))?;
            }
            write(canvas, name, (x + 27, y))?;
            x += width;
        }
        Ok(y + LEGEND_LINE)
    }
}
