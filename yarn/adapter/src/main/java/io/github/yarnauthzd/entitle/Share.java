package io.github.yarnauthzd.entitle;

/** What a leaf holds of its parent for one node label, in percent. */
final class Share {
  final double capacity;
  final double maximum;

  Share(double capacity, double maximum) {
    this.capacity = capacity;
    this.maximum = maximum;
  }
}
