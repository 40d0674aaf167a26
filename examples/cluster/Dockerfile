# In the folder that the archive unpacks to: docker build -f examples/cluster/Dockerfile -t lockstep .
FROM eclipse-temurin:17-jre-jammy
COPY . /opt/lockstep
ENV PATH=/opt/lockstep/bin:$PATH
# A first run unpacks libtorch and archives the classes, so that no pod has to.
RUN lockstep train /opt/lockstep/examples/fashion-mnist.yaml --out /tmp/run --set train.epochs=1 && rm -r /tmp/run
ENTRYPOINT ["lockstep"]
