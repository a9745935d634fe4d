// Zooms all plots together and picks late frames. The page is whole without it. Places are shares of the run, 0 to 1.
"use strict";
(() => {
    const timeline = document.getElementById("timeline");
    const charts = [...timeline.querySelectorAll(".chart > svg")];
    if (charts.length === 0)
        return;
    const seconds = Number(timeline.dataset.seconds);
    const PLOT_WIDTH = 10000, NARROWEST = 0.004, DRAG_PX = 5, PICK_PX = 10;
    const reset = document.getElementById("whole-run");
    const shareOf = (element, name) => parseFloat(element.getAttribute(name)) / 100;
    const percent = share => `${(100 * share).toFixed(3)}%`;
    const clamp = share => Math.min(Math.max(share, 0), 1);
    const all = selector => [...timeline.querySelectorAll(selector)];
    const dots = all("circle").map(element => ({element, at: shareOf(element, "cx")}));
    const marks = all(".marker line").map(element => ({element, at: shareOf(element, "x1")}));
    const stretches = all("rect.gap, svg.stretch").map(element => {
        const start = shareOf(element, "x");
        return {element, start, end: start + shareOf(element, "width")};
    });
    const ticks = charts.map(chart => [...chart.querySelectorAll(".tick")]);
    let from = 0, to = 1;
    const across = at => (at - from) / (to - from);

    function add(parent, tag, attributes) {
        const element = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
        Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
        return element;
    }

    function timeText(time, step) {
        const decimals = Math.max(0, -Math.floor(Math.log10(step)));
        if (seconds < 120)
            return `${time.toFixed(decimals)} s`;
        const whole = Math.floor(time / 60 + 1e-9), two = number => String(number).padStart(2, "0");
        const minutes = seconds < 7200 ? whole : `${Math.floor(whole / 60)}:${two(whole % 60)}`;
        return `${minutes}:${Math.abs(time - 60 * whole).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0")}`;
    }

    function drawTicks(chart, first) {
        chart.querySelectorAll(".tick").forEach(tick => tick.remove());
        if (to - from === 1)
            return chart.append(...first);
        const least = (to - from) * seconds / Math.max(2, chart.clientWidth / 90);
        const power = 10 ** Math.floor(Math.log10(least));
        const step = power * [1, 2, 5, 10].find(times => times * power >= least);
        for (let count = Math.ceil(from * seconds / step); count * step <= to * seconds; count++) {
            const place = across(count * step / seconds);
            add(chart, "text", {class: `tick ${place > 0.97 ? "end" : "middle"}`, x: percent(place),
                                y: first[0].getAttribute("y")}).textContent = timeText(count * step, step);
        }
    }

    function zoom(start, end) {
        from = Math.min(start, 1 - NARROWEST);
        to = Math.max(end, from + NARROWEST);
        for (const plot of all("svg.plot"))
            plot.setAttribute("viewBox", `${from * PLOT_WIDTH} 0 ${(to - from) * PLOT_WIDTH} 1000`);
        for (const [list, names] of [[dots, ["cx"]], [marks, ["x1", "x2"]]]) {
            for (const {element, at} of list) {
                names.forEach(name => element.setAttribute(name, percent(across(at))));
                element.classList.toggle("outside", at < from || at > to);
            }
        }
        for (const {element, start, end} of stretches) {
            element.setAttribute("x", percent(clamp(across(start))));
            element.setAttribute("width", percent(clamp(across(end)) - clamp(across(start))));
        }
        charts.forEach((chart, index) => drawTicks(chart, ticks[index]));
        timeline.classList.toggle("zoomed", to - from < 1);
        reset.hidden = to - from === 1;
    }

    function pick(link) {
        all(".picked").forEach(element => element.classList.remove("picked"));
        link.classList.add("picked");
        document.getElementById(link.getAttribute("href").slice(1)).classList.add("picked");
    }

    // A click on a late frame's bar is as good as one on its dot.
    function pickNear(chart, event) {
        const near = dots.filter(dot => chart.contains(dot.element) && dot.at >= from && dot.at <= to).map(dot => {
            const box = dot.element.getBoundingClientRect();
            const aside = Math.abs(box.x + box.width / 2 - event.clientX);
            return {dot, aside, distance: aside + Math.abs(box.y + box.height / 2 - event.clientY) / 20};
        }).filter(each => each.aside <= PICK_PX).sort((one, other) => one.distance - other.distance);
        if (near.length > 0)
            pick(near[0].dot.element.parentNode);
    }

    const bands = charts.map(chart => add(chart, "rect", {class: "band", width: 0, height: "100%"}));
    for (const chart of charts) {
        const shareAt = event => clamp((event.clientX - chart.getBoundingClientRect().x) / chart.clientWidth);
        const showBand = (start, end) => bands.forEach(band => {
            band.setAttribute("x", percent(Math.min(start, end)));
            band.setAttribute("width", percent(Math.abs(end - start)));
        });
        let pressed = null;
        chart.onpointerdown = event => {
            pressed = event.button === 0 ? shareAt(event) : null;
            chart.setPointerCapture(event.pointerId);
        };
        chart.onpointermove = event => pressed !== null && showBand(pressed, shareAt(event));
        chart.onpointercancel = () => {
            pressed = null;
            showBand(0, 0);
        };
        chart.onpointerup = event => {
            if (pressed === null)
                return;
            const [start, end] = [pressed, shareAt(event)].sort((one, other) => one - other);
            chart.onpointercancel();
            if ((end - start) * chart.clientWidth < DRAG_PX)
                pickNear(chart, event);
            else
                zoom(from + start * (to - from), from + end * (to - from));
        };
        chart.onclick = event => {
            event.preventDefault();
            if (event.target.closest("a"))
                pick(event.target.closest("a"));
        };
        chart.ondragstart = event => event.preventDefault();
        chart.ondblclick = () => zoom(0, 1);
    }
    reset.onclick = () => zoom(0, 1);
    document.getElementById("drag-hint").hidden = false;
})();
