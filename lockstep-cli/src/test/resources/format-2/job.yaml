# Made-up rows. run/ is this job's model, checkpoints/ is its state after step 6, and answers.csv is what it predicts.
data: {train: train.csv, validation: 0.2, label: left}
model: {embedding_dim: 2, hidden: [3]}
optimizer: {type: sgd, lr: 0.5}
train: {epochs: 4, batch_size: 16, tensorboard: false}
checkpoint: {keep: 9}
cluster: {replicas: 1}
