"""How much freedom the observations leave a generic matrix of rank k.

Each node is a random point with k coordinates, and a cell is the inner product of its two ends. A *motion*
gives each node a velocity, and a cell's *strain* is the rate at which the motion changes it. The free
directions are the motions that strain no observed cell, less the *trivial* ones, which strain no cell at all.
"""
