"""`piphen bench transport`: the product and five baselines carry a load through a passage."""
