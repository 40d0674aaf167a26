# Made-up rows. run/ is this job's model, checkpoints/ is its state after step 6, and answers.csv is what it predicts.
# first/ learnt from 13,000 such rows, which is enough for a fee of 0 to count as a frequent value.
data: {train: train.csv, validation: 0.2, label: left, weight: w}
model: {members: 2, hidden: [3], embedding_dim: 2, dropout: 0.2, init: first}
threshold: 0.4
optimizer: {type: sgd, lr: 0.5}
train: {epochs: 4, batch_size: 32, tensorboard: false}
checkpoint: {keep: 9}
cluster: {replicas: 1}
