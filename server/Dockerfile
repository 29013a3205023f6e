# The center. Build from the top folder: docker build --file server/Dockerfile .
FROM python:3.11-slim
RUN useradd --uid 10001 --create-home zerorate
RUN --mount=target=/source pip install --no-cache-dir /source
# A new volume takes its owner from the folder that it is mounted on.
RUN cd / && install --directory --owner zerorate --mode 700 results deployment deployment/center deployment/nodes \
    && cd deployment/nodes && install --directory --owner zerorate --mode 700 fac fou kar mor pix zer
USER zerorate
EXPOSE 9092 9093
ENTRYPOINT ["zerorate"]
CMD ["center", "/deployment/center"]
