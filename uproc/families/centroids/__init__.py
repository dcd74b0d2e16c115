"""k-means and k-groups: the loss to the nearest barycentre."""
