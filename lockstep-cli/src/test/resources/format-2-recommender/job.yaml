{task: next_item, data: {train: train.csv, user: who, item: what, time: at}, model: {type: two_tower, embedding_dim: 4}, train: {epochs: 3}}
