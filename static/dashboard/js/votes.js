// Fits a card's buttons to its viewer, who may have agreed already or be an author. The server checks both again.
class CardVotes extends HTMLElement {
  connectedCallback() {
    const card = this.closest("article.card");
    if (!card) return this.remove(); // its card was decided meanwhile
    const hasMe = (keys) => keys.split(" ").includes(document.body.dataset.me);
    const instead = (hasMe(this.dataset.agreed) && "You have agreed") || (hasMe(this.dataset.authors) && "Others must agree");
    card.classList.toggle("cannot-agree", Boolean(instead));
    return Object.assign(card.querySelector('button[value="approve"]'), { textContent: instead || "Approve", disabled: Boolean(instead) });
  }
}

customElements.define("card-votes", CardVotes);
