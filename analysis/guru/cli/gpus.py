from guru.cli import options
from guru.cli.output import print_json, print_table


def gpus(as_json: options.Json = False) -> None:
    """List the built-in GPU profiles. With --json, all their settings."""
    from guru.charts.units import bytes_text
    from guru.timing.profile import DEFAULT_GPU, built_in_gpus, load_gpu

    profiles = {name: load_gpu(name) for name in built_in_gpus()}
    if as_json:
        paths = built_in_gpus()
        rows = [{"id": n, "file": str(paths[n]), **g.model_dump()} for n, g in profiles.items()]
        print_json({"gpus": rows})
        return
    print_table(
        (
            (
                f"{name} (default)" if name == DEFAULT_GPU else name,
                gpu.name,
                f"{gpu.compute_unit.count} {gpu.compute_unit.name}s",
                f"{gpu.clock_mhz:g} MHz",
                ", ".join(f"{c.name} {bytes_text(c.size_kib << 10)}" for c in gpu.caches),
                f"{gpu.dram.bandwidth_gb_s:g} GB/s",
            )
            for name, gpu in profiles.items()
        ),
        ("Profile", "GPU", ">Compute units", ">Clock", "Caches", ">DRAM"),
    )
