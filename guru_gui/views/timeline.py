"""Thread blocks on their compute units, and the caches' and DRAM's activity, on one time axis."""

import html

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, QSignalBlocker
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGridLayout, QScrollBar, QWidget

from guru.charts import colours
from guru.charts.timeline import ActivityBand, BlockBand, TimelineChart
from guru.charts.units import plural
from guru.launch.schema import describe_index
from guru_gui.model.workspace import Workspace
from guru_gui.theme import Theme, blend
from guru_gui.widgets.pane import Pane
from guru_gui.widgets.raster_plot import RasterPlot
from guru_gui.widgets.text import coloured, key, ramp_key, rich_label, spaced

_ROW_PIXELS = 4  # of one thread block's bar, until the user zooms
_SCROLL_STEPS = 8  # for each lane
_MAX_LAUNCH_SHADES = 64


class Band:
    """One group's title and plot."""

    def __init__(self, theme: Theme) -> None:
        self.title = rich_label()
        self.title.setContentsMargins(8, 2, 0, 0)
        self.plot = RasterPlot(theme, axis_width=46)
        self.plot.box.wheel_axis = 0
        self.cursor = pg.InfiniteLine(angle=90)
        self.cursor.setZValue(10)
        self.plot.addItem(self.cursor, ignoreBounds=True)


class TimelineView(Pane):
    def __init__(self, workspace: Workspace, theme: Theme) -> None:
        super().__init__(workspace, theme)
        self.title = rich_label()
        self.header.addWidget(self.title, 1)
        self.all_lanes = self.add_button(
            "arrow-expand-vertical", "Show every lane", self._fit_lanes
        )
        self.all_lanes.setCheckable(True)
        self.add_button("fit-to-screen-outline", "Show the whole run (Home)", self._fit_time)
        self.add_export_button("timeline")
        content = QWidget()
        self._grid = QGridLayout(content)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(0)
        self.set_content(content)
        self.bands: list[Band] = []
        self.chart: TimelineChart | None = None
        self._shades: list[pg.LinearRegionItem] = []
        self._shown = (-1, -1)  # the launch and thread block that were last scrolled to
        self._is_syncing = False
        self._lane_count = 0.0  # in view, as last set here
        self.lanes = self._add_band().plot
        self.scroll_bar = QScrollBar()
        self._grid.addWidget(self.scroll_bar, 1, 1)

        self.scroll_bar.valueChanged.connect(self._scroll)
        self.lanes.box.sigYRangeChanged.connect(self._note_window)
        self.lanes.box.sigResized.connect(self._refit_lanes)
        workspace.transport.recording_changed.connect(self._show)
        workspace.selection_changed.connect(self._follow)
        theme.changed.connect(self._show)
        self._show()

    def _add_band(self) -> Band:
        index, band = len(self.bands), Band(self.theme)
        self.bands.append(band)
        self._grid.addWidget(band.title, 2 * index, 0, 1, 2)
        self._grid.addWidget(band.plot, 2 * index + 1, 0)
        band.plot.describe = lambda x, y: self._describe(index, x, y)
        band.plot.clicked.connect(self._choose_bar if index == 0 else self._choose_cycle)
        band.plot.box.sigXRangeChanged.connect(self._share_time_axis)
        band.plot.failed.connect(self.workspace.report)
        return band

    def _show(self) -> None:
        recording = self.workspace.transport.recording
        old, self.chart = self.chart, recording and recording.chart
        self.set_filled(self.chart is not None)
        self.export_button.setEnabled(self.chart is not None)
        if recording is None or self.chart is None:
            self.title.clear()
            self._shown = (-1, -1)
            for band in self.bands:
                band.plot.set_painter(None)
            return
        chart, timeline = self.chart, self.chart.timeline
        left, right = self.lanes.box.viewRange()[0]
        shows_all = old is None or (left <= 0 and right >= old.timeline.cycles)
        length = f"{timeline.cycles:,} cycles, {timeline.cycles / timeline.clock_mhz:,.2f} µs"
        self.title.setText(
            coloured(length, self.theme.colours.text) + " so far" * (not recording.is_final)
        )
        self._show_bands(chart)
        self._shade_launch_costs(chart)
        if shows_all:
            self._fit_time()
        if old is None or old.blocks.layout != chart.blocks.layout:
            for band, source in zip(self.bands[1:], chart.memory, strict=False):
                is_private = source.group.count == chart.blocks.group.count
                lanes = chart.blocks.lanes_in_use if is_private else source.group.count
                band.plot.box.setYRange(0, lanes, padding=0)
            self._fit_lanes()
        self._follow()

    def _show_bands(self, chart: TimelineChart) -> None:
        sources: list[BlockBand | ActivityBand] = [chart.blocks, *chart.memory]
        theme = self.theme.colours
        while len(self.bands) < len(sources):
            self._add_band()
        for index, band in enumerate(self.bands):
            is_used, is_last = index < len(sources), index == len(sources) - 1
            band.title.setVisible(is_used)
            band.plot.setVisible(is_used)
            self._grid.setRowStretch(
                2 * index + 1, is_used * (50 if index == 0 else 11 + 6 * is_last)
            )
            if not is_used:
                band.plot.set_painter(None)
                continue
            source = sources[index]
            band.cursor.setPen(pg.mkPen(theme.text, width=1.5))
            band.plot.showAxis("bottom", is_last)
            if is_last:
                band.plot.setLabel("bottom", f"cycle ({chart.timeline.clock_mhz:g} MHz)")
            band.plot.setLabel("left", html.escape(source.group.name))
            band.plot.set_extent(max(chart.timeline.cycles, 1), source.group.count)
            band.plot.set_painter(source.paint)
            if isinstance(source, ActivityBand):
                names = (f"{source.group.name} {series}" for series in source.series)
                keys = map(key, source.colours, names)
                band.title.setText(spaced(*keys, "stronger: busier"))
        shades = [
            QColor(*c).name()
            for c in colours.ramp(colours.THREAD_BLOCKS, np.linspace(0, 1, 14)).tolist()
        ]
        order = f"thread blocks: {ramp_key(shades, 'first', 'last')}"
        self.bands[0].title.setText(
            spaced(
                order,
                key(colours.VERMILION, "selected", "□"),
                key(self._launch_shade().name(), "launch cost"),
            )
        )

    def _launch_shade(self) -> QColor:
        return blend(self.theme.colours.base, self.theme.colours.muted, 0.2)

    def _shade_launch_costs(self, chart: TimelineChart) -> None:
        costs = chart.blocks.launch_costs()[:_MAX_LAUNCH_SHADES]
        while len(self._shades) < len(costs):
            self._shades.append(pg.LinearRegionItem(movable=False, pen=pg.mkPen(None)))
            self._shades[-1].setZValue(-1)
            self.lanes.addItem(self._shades[-1], ignoreBounds=True)
        for index, shade in enumerate(self._shades):
            shade.setBrush(self._launch_shade())
            shade.setRegion(costs[index] if index < len(costs) else (0, 0))

    def _fit_time(self) -> None:
        self.lanes.box.setXRange(0, self.lanes.extent[0], padding=0)

    def _fit_lanes(self) -> None:
        if self.chart:
            count, top = self.chart.blocks.group.count, self.lanes.box.viewRange()[1][0]
            legible = self.lanes.box.height() // (_ROW_PIXELS * self.chart.blocks.rows_per_lane + 1)
            self._lane_count = (
                count
                if self.all_lanes.isChecked()
                else min(max(legible, 2), self.chart.blocks.lanes_in_use)
            )
            top = max(min(round(top), count - self._lane_count), 0)
            self.lanes.box.setYRange(top, top + self._lane_count, padding=0)

    def _refit_lanes(self) -> None:
        """Unless the user has zoomed them."""
        top, bottom = self.lanes.box.viewRange()[1]
        if abs(bottom - top - self._lane_count) < 1e-6:
            self._fit_lanes()

    def _share_time_axis(self, _: object, cycles: tuple[float, float]) -> None:
        if not self._is_syncing:
            self._is_syncing = True
            for band in self.bands:
                band.plot.box.setXRange(*cycles, padding=0)
            self._is_syncing = False
            self._note_window()

    def _note_window(self) -> None:
        (left, right), (top, bottom) = self.lanes.box.viewRange()
        is_zoomed = abs(bottom - top - self._lane_count) > 1e-6  # else it only shows what fits
        self.workspace.timeline_window = (left, right), (top, bottom) if is_zoomed else None
        with QSignalBlocker(self.scroll_bar):
            self.scroll_bar.setRange(
                0, round((self.lanes.extent[1] - bottom + top) * _SCROLL_STEPS)
            )
            self.scroll_bar.setPageStep(round((bottom - top) * _SCROLL_STEPS))
            self.scroll_bar.setSingleStep(_SCROLL_STEPS)
            self.scroll_bar.setValue(round(top * _SCROLL_STEPS))

    def _scroll(self, value: int) -> None:
        self.lanes.box.translateBy(y=value / _SCROLL_STEPS - self.lanes.box.viewRange()[1][0])

    def _follow(self) -> None:
        selection = self.workspace.selection
        if self.chart is None:
            return
        if selection.cycle != self.bands[0].cursor.value():
            self.lanes.reveal(x=selection.cycle)
        for band in self.bands:
            band.cursor.setValue(selection.cycle)
        bar = self.chart.blocks.bar_of(selection.launch, selection.thread_block)
        self.lanes.mark(
            bar and QRectF(bar.start, bar.top, bar.end - bar.start, bar.bottom - bar.top)
        )
        if bar and self._shown != (bar.launch, bar.thread_block):
            self._shown = bar.launch, bar.thread_block
            self.lanes.reveal(y=(bar.top + bar.bottom) / 2)

    def _choose_bar(self, cycle: float, y: float) -> None:
        if self.chart and (bar := self.chart.blocks.bar_at(cycle, y)):
            within = min(max(round(cycle), bar.start + 1), bar.end - 1)
            self.workspace.select(launch=bar.launch, thread_block=bar.thread_block, cycle=within)
        else:
            self._choose_cycle(cycle)

    def _choose_cycle(self, cycle: float, _: float = 0) -> None:
        self.workspace.select(cycle=round(cycle))

    def _describe(self, index: int, cycle: float, y: float) -> str:
        if self.chart is None:
            return ""
        band = [self.chart.issue, *self.chart.memory][index]
        group, timeline = band.group, self.chart.timeline
        lane = min(max(int(y), 0), group.count - 1)
        left, right = self.lanes.box.viewRange()[0]
        reach = max(2 * (right - left) / self.lanes.box.width(), timeline.bin_cycles) / 2
        rates = band.rates(np.array([cycle - reach, cycle + reach]), range(lane, lane + 1))[0, 0]
        share = f"{min(rates.sum() / group.peak_per_cycle, 1):.0%} of peak"
        rows = [f"{group.name} {lane}, around cycle {cycle:,.0f}"]
        if index:
            rows += [
                f"{name}: {rate:.2f} sectors a cycle"
                for name, rate in zip(band.series, rates, strict=True)
            ]
            return "\n".join([*rows, share])
        rows.append(f"issues {rates[0]:.2f} instructions a cycle, {share}")
        if bar := self.chart.blocks.bar_at(cycle, y):
            launch = timeline.launches[bar.launch]
            rows.append(
                f"{launch.kernel}, thread block {describe_index(bar.thread_block, launch.grid)}"
            )
            rows.append(
                f"from cycle {bar.start:,} to {bar.end:,}: {plural(bar.end - bar.start, 'cycle')}"
            )
        return "\n".join(rows)
