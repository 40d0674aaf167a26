# A plate's temperature over time, from its first temperature and those of its four sides.
parameters: {initial: [100, 500], left: [100, 500], right: [100, 500], bottom: [100, 500], top: [100, 500]}
fields:
  temperature: {size: 1024, offset: 300, scale: 100}
steps: 40
sampling: halton
simulations: 300
validation: 10

solver:
  # This compiles the solver, and the test that draws the picture.
  prepare: [javac, -d, "{run}/solver", -cp, ../../lockstep-core/target/classes, ../src/main/java/dev/lockstep/examples/heat/Plate.java,
            ../src/main/java/dev/lockstep/examples/heat/Picture.java]
  command: [java, -XX:+UseSerialGC, -XX:TieredStopAtLevel=1, -cp, "{run}/solver", dev.lockstep.examples.heat.Plate]
  protocol: pipe

buffer: {type: reservoir, capacity: 4000, watermark: 200}
model: {hidden: [128, 128]}
optimizer: {type: adam, lr: 0.001}
schedule: {type: step, interval: step, step_size: 3000, gamma: 0.5}
train: {batch_size: 32, validate_every: 200, log_every: 1000000}
checkpoint: {every: 30s, at_epoch_end: false}
cluster: {replicas: 1, threads: 1}
test: [../../lockstep, run, --class-path, "{run}/solver", dev.lockstep.examples.heat.Picture, "{run}"]
