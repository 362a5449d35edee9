// Engines' hit rate as a line, over their hits and misses as bars.

import { date } from "./format.js";
import { listAddress } from "./links.js";
import { box, element } from "./parts.js";

/** @type {{destroy(): void} | undefined} */
let drawn;

/** @param {string} name of a colour in style.css */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/**
 * @param {Point[]} points
 * @param {string} span
 * @returns {import("chart.js").ChartConfiguration<"bar" | "line">}
 */
function describe(points, span) {
  /** @type {Intl.DateTimeFormatOptions} */
  const style = span === "month" ? { month: "short", day: "numeric" } : { timeStyle: "short" };
  const rates = points.map(({ hits, misses }) =>
    hits + misses === 0 ? null : (100 * hits) / (hits + misses),
  );
  return {
    type: "bar",
    data: {
      labels: points.map(({ start }) => new Date(start * 1000).toLocaleString(undefined, style)),
      datasets: [
        {
          type: "line",
          label: "Hit rate, %",
          data: rates,
          yAxisID: "y",
          borderColor: colour("good"),
          backgroundColor: colour("good"),
          borderWidth: 2,
          pointRadius: 2,
          clip: 6,
        },
        {
          label: "Hits",
          data: points.map(({ hits }) => hits),
          yAxisID: "y2",
          backgroundColor: colour("hit"),
        },
        {
          label: "Misses",
          data: points.map(({ misses }) => misses),
          yAxisID: "y2",
          backgroundColor: colour("miss"),
        },
      ],
    },
    options: {
      animation: false,
      onClick: (_, [bar]) => {
        if (!bar) return;
        const since = points[bar.index].start;
        const until = since + points[1].start - points[0].start;
        location.hash = listAddress("requests", { traffic: "engine", since, until });
      },
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      scales: {
        x: {
          stacked: true,
          grid: { display: false },
          ticks: { maxRotation: 0, autoSkipPadding: 32 },
        },
        y: { min: 0, max: 100, ticks: { stepSize: 25, callback: (value) => `${value}%` } },
        // Twice as high as it need be, which keeps the bars clear of the line.
        y2: {
          position: "right",
          stacked: true,
          grid: { display: false },
          suggestedMax: 2 * Math.max(...points.map(({ hits, misses }) => hits + misses)),
          ticks: {
            precision: 0,
            maxTicksLimit: 5,
            format: { notation: "compact", maximumFractionDigits: 1 },
          },
        },
      },
      plugins: {
        legend: { position: "bottom", labels: { boxWidth: 10, boxHeight: 10 } },
        tooltip: { callbacks: { title: ([item]) => date(points[item.dataIndex].start) } },
      },
    },
  };
}

/**
 * It is drawn once it has joined the page, and takes the place of the last.
 * @param {Point[]} points
 * @param {string} span
 */
export function hitChart(points, span) {
  const canvas = element("canvas", { role: "img", "aria-label": `Hit rate over the last ${span}` });
  requestAnimationFrame(() => {
    if (!canvas.isConnected) return;
    drawn?.destroy();
    Chart.defaults.color = colour("quiet");
    Chart.defaults.borderColor = colour("line");
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    drawn = new Chart(canvas, describe(points, span));
  });
  return box("chart", canvas);
}
