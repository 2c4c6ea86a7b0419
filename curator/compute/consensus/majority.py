"""The commonest label, with every worker trusted alike."""

import numpy as np

from curator.compute.consensus.labels import Consensus, CrowdLabels, likeliest, normalised, worker_accuracy


def majority(labels: CrowdLabels) -> Consensus:
    """A tie goes to the side whose workers agree more often with others.

    The winning share would make a lone label certain. Instead each label multiplies its class's odds by as
    much as the crowd's accuracy warrants.
    """
    votes, right = labels.votes, labels.pooled_accuracy
    chances, _ = normalised(votes * np.log(right * max(labels.num_classes - 1, 1) / (1 - right)))
    accuracy = worker_accuracy(labels, chances[labels.items, labels.classes])
    backing = np.zeros(votes.shape)
    np.add.at(backing, (labels.items, labels.classes), np.nan_to_num(accuracy)[labels.workers])
    return Consensus(likeliest(labels, votes + backing / (votes + 1)), chances, accuracy)
