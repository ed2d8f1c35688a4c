from posteriori.cli import launch

launch()
